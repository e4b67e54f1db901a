#include "base/rank.h"

#include "base/huge_pages.h"
#include "base/memory.h"
#include "base/number.h"

enum { FEW = 256, DIGITS = 1 << 11 };

DEFINE_ORDER(compare_ranks, struct rank, key, index)

static void distribute(struct rank *to, const struct rank *from, size_t count, int shift)
{
	size_t next[DIGITS + 1] = {0};

	for (size_t i = 0; i < count; i++)
		next[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* A radix sort, on the digits that differ. */
static void sort_many(struct rank *ranks, size_t count)
{
	struct rank *sides[] = {ranks, large_table_new(count * sizeof *ranks)};
	uint64_t varying = 0;
	bool side = false;

	for (size_t i = 0; i < count; i++)
		varying |= ranks[i].key ^ ranks[0].key;
	for (; varying; side = !side) {
		int shift = __builtin_ctzll(varying);

		distribute(sides[!side], sides[side], count, shift);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
	}
	if (side)
		memcpy(ranks, sides[1], count * sizeof *ranks);
	large_table_free(sides[1], count * sizeof *ranks);
}

void ranks_sort(struct rank *ranks, size_t count)
{
	if (count >= FEW)
		sort_many(ranks, count);
	else if (count)
		qsort(ranks, count, sizeof *ranks, compare_ranks);
}
