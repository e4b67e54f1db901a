/* The containers and number formats of lib/base, against the C library and plain arrays. */
#include "base/buffer.h"
#include "base/memory.h"
#include "base/names.h"
#include "base/number.h"
#include "base/rank.h"
#include "base/text.h"
#include "support/random.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static uint64_t any_width(uint64_t *seed)
{
	return random_next(seed) >> random_below(seed, 64);
}

static void numbers_are_spelled_as_printf_does(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int i = 0; i < 5000; i++) {
		uint64_t value = i < 2 ? -(uint64_t)i : any_width(&seed);
		char ours[TEXT_NUMBER_MAX + 1];
		char theirs[TEXT_NUMBER_MAX + 1];
		uint64_t read = 0;

		*text_put_hex(ours, value) = '\0';
		snprintf(theirs, sizeof theirs, "%" PRIx64, value);
		assert_string_equal(ours, theirs);
		assert_true(text_to_hex(theirs, strlen(theirs), &read) && read == value);
		*text_put_decimal(ours, value) = '\0';
		snprintf(theirs, sizeof theirs, "%" PRIu64, value);
		assert_string_equal(ours, theirs);
		assert_true(text_to_number(theirs, &read) && read == value);
	}
}

static void what_is_no_number_is_refused(void **state)
{
	static const char *const texts[] = {"",
					    "0x",
					    "-1",
					    " 1",
					    "1 ",
					    "1e3",
					    "0xg",
					    "0x`",
					    "18446744073709551616",
					    "0x10000000000000000"};
	uint64_t value;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_false(text_to_number(texts[i], &value));
	assert_true(text_to_number("0X00000000000000000Ab", &value) && value == 0xab);
}

static void only_well_formed_utf8_has_a_size(void **state)
{
	/* The bounds of table 3-7 in the Unicode standard, from both sides. */
	static const struct {
		const char *text;
		size_t size;
	} cases[] = {
		{"\x7f", 1},
		{"\x80", 0},
		{"\xc1\xbf", 0},
		{"\xc2\x80", 2},
		{"\xc2", 0},
		{"\xe0\x9f\xbf", 0},
		{"\xe0\xa0\x80", 3},
		{"\xed\x9f\xbf", 3},
		{"\xed\xa0\x80", 0},
		{"\xe1\x80\x7f", 0},
		{"\xf0\x8f\xbf\xbf", 0},
		{"\xf4\x8f\xbf\xbf", 4},
		{"\xf4\x90\x80\x80", 0},
		{"\xff", 0},
	};
	uint32_t character;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_int_equal(text_utf8(cases[i].text, strlen(cases[i].text), &character),
				 cases[i].size);
}

static void names_cannot_steer_a_terminal(void **state)
{
	struct buffer text = {0};

	(void)state;
	buffer_append_printable(&text, "caf\xc3\xa9\033[2J\xc2\x9b\xff");
	assert_string_equal(buffer_text(&text), "caf\xc3\xa9\\x1b[2J\\xc2\\x9b\\xff");
	buffer_free(&text);
}

static void sizes_are_decimal(void **state)
{
	(void)state;
	assert_string_equal(text_size(1).text, "1 byte");
	assert_string_equal(text_size(999).text, "999 bytes");
	assert_string_equal(text_size(31940000).text, "31.9 MB");
	assert_string_equal(text_size(UINT64_MAX).text, "18.4 EB");
}

static void a_table_counts_like_an_array(void **state)
{
	enum { KEYS = 3000 };
	struct entry {
		uint64_t key, count;
	};
	static uint64_t model[KEYS];
	struct table table = TABLE_OF(struct entry);
	uint64_t seed = 2;

	(void)state;
	for (int i = 0; i < KEYS; i++) {
		uint64_t index = random_below(&seed, KEYS);
		bool added;

		((struct entry *)table_add(&table, &(uint64_t){index << 40}, &added))->count++;
		assert_int_equal(added, !model[index]++);
	}
	for (uint64_t index = 0; index < KEYS; index++) {
		const struct entry *entry = table_find(&table, &(uint64_t){index << 40});

		assert_int_equal(entry ? entry->count : 0, model[index]);
	}
	table_free(&table);
}

static void equal_texts_get_one_name(void **state)
{
	struct names names = {0};
	char text[16];

	(void)state;
	for (int i = 0; i < 2000; i++) {
		snprintf(text, sizeof text, "%d", i % 1000);
		assert_int_equal(names_intern(&names, text), i % 1000 + 1);
	}
	assert_string_equal(names_text(&names, 1), "0");
	assert_int_equal(names_intern(&names, NULL), 0);
	assert_int_equal(names_find(&names, "1000"), 0);
	names_free(&names);
}

static void ranks_sort_stably(void **state)
{
	uint64_t seed = 3;

	(void)state;
	for (size_t count = 0; count < 3000; count += 1 + count / 3) {
		uint64_t mask = any_width(&seed) & random_next(&seed);
		uint64_t *keys = must_calloc(count, sizeof *keys);
		struct rank *ranks = must_calloc(count, sizeof *ranks);

		for (size_t i = 0; i < count; i++) {
			keys[i] = random_next(&seed) & mask;
			ranks[i] = (struct rank){keys[i], i};
		}
		ranks_sort(ranks, count);
		for (size_t i = 0; i < count; i++) {
			assert_int_equal(ranks[i].key, keys[ranks[i].index]);
			assert_true(!i || ranks[i - 1].key < ranks[i].key ||
				    (ranks[i - 1].key == ranks[i].key &&
				     ranks[i - 1].index < ranks[i].index));
		}
		free(ranks);
		free(keys);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_spelled_as_printf_does),
		cmocka_unit_test(what_is_no_number_is_refused),
		cmocka_unit_test(only_well_formed_utf8_has_a_size),
		cmocka_unit_test(names_cannot_steer_a_terminal),
		cmocka_unit_test(sizes_are_decimal),
		cmocka_unit_test(a_table_counts_like_an_array),
		cmocka_unit_test(equal_texts_get_one_name),
		cmocka_unit_test(ranks_sort_stably),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
