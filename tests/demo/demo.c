/* The demo's program: makes up a text, counts its words and ranks them.
 * It uses no library, so that everything in its profile is in this file. */
#include <stddef.h>
#include <stdint.h>

/* Keeps a function out of its callers, so that it has a frame of its own in the profile. */
#define OUTLINED __attribute__((noipa))

enum { WORD_COUNT = 800, TEXT_SIZE = 8192, BUCKET_COUNT = 128, SHOWN_WORDS = 5 };
enum { SYSCALL_WRITE = 64, SYSCALL_EXIT = 93 };

struct word {
	const char *text;
	size_t length;
	unsigned count;
	struct word *next;
};

typedef int (*word_order)(const struct word *, const struct word *);

static char text[TEXT_SIZE];
static struct word words[WORD_COUNT], *buckets[BUCKET_COUNT], *ranking[WORD_COUNT];
static size_t distinct_words;
static uint32_t seed = 1;

static void system_call(long number, long first, const void *second, size_t third)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = first;
	register const void *x1 __asm__("x1") = second;
	register size_t x2 __asm__("x2") = third;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
}

static OUTLINED unsigned random_below(unsigned limit)
{
	seed = seed * 1664525 + 1013904223;
	return (seed >> 16) % limit;
}

static OUTLINED char *add_syllable(char *end)
{
	*end++ = "tnsrkmlh"[random_below(1 + random_below(8))];
	*end++ = "aeiou"[random_below(1 + random_below(5))];
	return end;
}

static OUTLINED void make_text(void)
{
	char *end = text;

	for (int i = 0; i < WORD_COUNT; i++) {
		for (unsigned syllables = 1 + random_below(3); syllables > 0; syllables--)
			end = add_syllable(end);
		*end++ = random_below(12) ? ' ' : '\n';
	}
}

static OUTLINED uint32_t hash_word(const struct word *word)
{
	uint32_t hash = 0;

	for (size_t i = 0; i < word->length; i++)
		hash = hash * 31 + (uint8_t)word->text[i];
	return hash;
}

static OUTLINED int by_spelling(const struct word *left, const struct word *right)
{
	for (size_t i = 0; i < left->length && i < right->length; i++)
		if (left->text[i] != right->text[i])
			return left->text[i] - right->text[i];
	return (int)left->length - (int)right->length;
}

static OUTLINED int by_count(const struct word *left, const struct word *right)
{
	if (left->count != right->count)
		return left->count > right->count ? -1 : 1;
	return by_spelling(left, right);
}

static OUTLINED struct word *find_word(struct word *wanted)
{
	struct word **bucket = &buckets[hash_word(wanted) % BUCKET_COUNT];

	for (struct word *word = *bucket; word; word = word->next)
		if (by_spelling(word, wanted) == 0)
			return word;
	wanted->next = *bucket;
	*bucket = ranking[distinct_words++] = wanted;
	return wanted;
}

static int is_letter(char c)
{
	return c >= 'a' && c <= 'z';
}

static OUTLINED void count_words(void)
{
	for (const char *next = text; *next; next++) {
		struct word *word = &words[distinct_words];

		word->text = next;
		while (is_letter(*next))
			next++;
		word->length = (size_t)(next - word->text);
		find_word(word)->count++;
	}
}

static void swap(struct word **left, struct word **right)
{
	struct word *kept = *left;

	*left = *right;
	*right = kept;
}

static OUTLINED size_t partition(struct word **list, size_t count, word_order order)
{
	size_t smaller = 0;

	swap(&list[count / 2], &list[count - 1]);
	for (size_t i = 0; i + 1 < count; i++)
		if (order(list[i], list[count - 1]) < 0)
			swap(&list[i], &list[smaller++]);
	swap(&list[smaller], &list[count - 1]);
	return smaller;
}

static OUTLINED void sort_words(struct word **list, size_t count, word_order order)
{
	while (count > 1) {
		size_t pivot = partition(list, count, order);

		sort_words(list, pivot, order);
		list += pivot + 1;
		count -= pivot + 1;
	}
}

static OUTLINED void print_ranking(word_order order)
{
	sort_words(ranking, distinct_words, order);
	for (size_t i = 0; i < SHOWN_WORDS; i++) {
		system_call(SYSCALL_WRITE, 1, ranking[i]->text, ranking[i]->length);
		system_call(SYSCALL_WRITE, 1, i + 1 < SHOWN_WORDS ? " " : "\n", 1);
	}
}

OUTLINED int main(void)
{
	make_text();
	count_words();
	print_ranking(by_spelling);
	print_ranking(by_count);
	return 0;
}

/* The entry point. */
void start(void)
{
	system_call(SYSCALL_EXIT, main(), NULL, 0);
}
