#include "decode/count/count_lists.h"

#include "base/bytes.h"
#include "decode/count/sort.h"

/* A count is stored as a mask of the words that differ from the last one's, and then their
 * differences. All are in LEB128, and a difference has its sign in the lowest bit. */
enum { WORDS = sizeof(struct count) / sizeof(uint64_t) };

union count_words {
	struct count count;
	uint64_t words[WORDS];
};

struct list_packer {
	struct buffer list;
	union count_words last;
};

struct unpacker {
	struct cursor in;
	union count_words last;
};

static void pack(void *self, const struct count *count)
{
	struct list_packer *packer = self;
	const union count_words next = {*count};
	const uint64_t *words = next.words;
	uint8_t *first = buffer_reserve(&packer->list, (WORDS + 1) * (size_t)ULEB128_SIZE_LIMIT),
		*at;
	unsigned mask = 0;

#pragma GCC unroll 16
	for (unsigned i = 0; i < WORDS; i++)
		mask |= (unsigned)(words[i] != packer->last.words[i]) << i;
	for (at = put_uleb128(first, mask); mask; mask &= mask - 1) {
		int i = __builtin_ctz(mask);
		uint64_t difference = words[i] - packer->last.words[i];

		at = put_uleb128(at, difference << 1 ^ -(difference >> 63));
		packer->last.words[i] = words[i];
	}
	packer->list.size += (size_t)(at - first);
}

static bool unpack(struct unpacker *unpacker)
{
	struct cursor in = unpacker->in;

	if (!in.left)
		return false;
	for (uint64_t mask = cursor_uleb128(&in); mask; mask &= mask - 1) {
		uint64_t number = cursor_uleb128(&in);

		unpacker->last.words[__builtin_ctzll(mask)] += number >> 1 ^ -(number & 1);
	}
	unpacker->in = in;
	return true;
}

/* Restores a heap that has the least count first, below an entry that may be too great. */
static void sift_down(struct unpacker **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct unpacker *parent = heap[at];

		if (child + 1 < count &&
		    compare_counts(&heap[child + 1]->last.count, &heap[child]->last.count) < 0)
			child++;
		if (compare_counts(&parent->last.count, &heap[child]->last.count) <= 0)
			break;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static void merge(const struct buffer *lists, size_t count, struct count_listener listener)
{
	struct unpacker *heads = must_calloc(count, sizeof *heads);
	VEC(struct unpacker *) heap = {0};

	for (size_t i = 0; i < count; i++) {
		heads[i].in = (struct cursor){lists[i].bytes, lists[i].size, false};
		if (unpack(&heads[i]))
			VEC_PUSH(&heap, &heads[i]);
	}
	for (size_t i = heap.count / 2; i--;)
		sift_down(heap.items, heap.count, i);
	while (heap.count) {
		struct count sum = {.key = heap.items[0]->last.count.key};

		do {
			count_add(&sum, &heap.items[0]->last.count);
			if (!unpack(heap.items[0]))
				heap.items[0] = heap.items[--heap.count];
			sift_down(heap.items, heap.count, 0);
		} while (heap.count &&
			 memcmp(&heap.items[0]->last.count.key, &sum.key, sizeof sum.key) == 0);
		listener.take(listener.self, &sum);
	}
	VEC_FREE(&heap);
	free(heads);
}

static void push_list(struct count_lists *packed, enum count_kind kind, struct buffer list)
{
	__auto_type lists = &packed->lists[kind];

	while (lists->count && lists->items[lists->count - 1].size <= list.size + list.size / 2) {
		struct buffer pair[] = {lists->items[--lists->count], list};
		struct list_packer packer = {0};

		merge(pair, COUNT_OF(pair), (struct count_listener){&packer, pack});
		buffer_free(&pair[0]);
		buffer_free(&pair[1]);
		list = packer.list;
	}
	VEC_PUSH(lists, list);
}

void count_lists_add(struct count_lists *packed, struct count_source source)
{
	for (enum count_kind kind = 0; kind < COUNT_KINDS; kind++) {
		struct list_packer packer = {0};

		counts_sort(source, kind, (struct count_listener){&packer, pack});
		if (packer.list.size)
			push_list(packed, kind, packer.list);
	}
}

void count_lists_take(struct count_lists *packed, struct count_lists *from)
{
	for (enum count_kind kind = 0; kind < COUNT_KINDS; kind++) {
		VEC_EACH (list, &from->lists[kind])
			VEC_PUSH(&packed->lists[kind], *list);
		VEC_FREE(&from->lists[kind]);
	}
}

void count_lists_list(const struct count_lists *packed, enum count_kind kind,
		      struct count_listener listener)
{
	merge(packed->lists[kind].items, packed->lists[kind].count, listener);
}

void count_lists_free(struct count_lists *packed)
{
	for (enum count_kind kind = 0; kind < COUNT_KINDS; kind++) {
		VEC_EACH (list, &packed->lists[kind])
			buffer_free(list);
		VEC_FREE(&packed->lists[kind]);
	}
}
