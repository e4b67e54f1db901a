#include "decode/count/sort.h"

#include "base/huge_pages.h"
#include "base/number.h"
#include "base/rank.h"

static int compare_images(const struct image *a, const struct image *b)
{
	if (a == b)
		return 0;
	return a && b ? COMPARE(image_index(a), image_index(b)) : COMPARE(!b, !a);
}

int compare_counts(const void *left, const void *right)
{
	const struct count *a = left;
	const struct count *b = right;

	if (a->key.image != b->key.image)
		return compare_images(a->key.image, b->key.image);
	if (a->key.offset != b->key.offset)
		return COMPARE(a->key.offset, b->key.offset);
	if (a->key.to_image != b->key.to_image)
		return compare_images(a->key.to_image, b->key.to_image);
	if (a->key.other != b->key.other)
		return COMPARE(a->key.other, b->key.other);
	if (a->key.detail != b->key.detail)
		return COMPARE(a->key.detail, b->key.detail);
	return a->key.pid != b->key.pid ? COMPARE(a->key.pid, b->key.pid)
					: COMPARE(a->key.tid, b->key.tid);
}

/* In the order of compare_counts(), but it may not tell two counts apart. */
static uint64_t rough_key(const struct count *count)
{
	enum { OFFSET_BITS = 40 };
	const uint64_t last_image = UINT64_MAX >> OFFSET_BITS;
	uint64_t image = image_index(count->key.image);

	if (image >= last_image)
		return UINT64_MAX;
	return image << OFFSET_BITS | min_u64(count->key.offset, (UINT64_C(1) << OFFSET_BITS) - 1);
}

typedef VEC(struct count) count_list;

/* Sums and passes on the few that share a rough key, and empties the list. */
static void pass_alike(count_list *alike, struct count_listener listener)
{
	if (alike->count > 1)
		VEC_SORT(alike, compare_counts);
	VEC_EACH (count, alike) {
		if (count + 1 < alike->items + alike->count &&
		    compare_counts(count, count + 1) == 0)
			count_add(count + 1, count);
		else
			listener.take(listener.self, count);
	}
	alike->count = 0;
}

/* Most often it is the last one again, from a block that overlaps. */
static void gather(count_list *alike, const struct count *count)
{
	struct count *last = alike->count ? &alike->items[alike->count - 1] : NULL;

	if (last && compare_counts(last, count) == 0)
		count_add(last, count);
	else
		VEC_PUSH(alike, *count);
}

/* Sorted counts lie all over memory. Fetched together, their cache misses overlap. */
enum { GROUP = 64 };

void counts_sort(struct count_source source, enum count_kind kind, struct count_listener listener)
{
	struct rank *ranks = large_table_new(source.size * sizeof *ranks), *end = ranks;
	count_list alike = {0};
	struct count group[GROUP];

	for (size_t i = 0; i < source.size; i++)
		if (source.get(source.self, kind, i, group))
			*end++ = (struct rank){rough_key(group), i};
	ranks_sort(ranks, (size_t)(end - ranks));
	for (const struct rank *rank = ranks; rank < end;) {
		const size_t size = min_u64((size_t)(end - rank), GROUP);

		for (size_t i = 0; i < size; i++)
			source.get(source.self, kind, rank[i].index, &group[i]);
		for (size_t i = 0; i < size; i++, rank++) {
			const bool is_last = rank + 1 == end || rank[1].key != rank->key;

			if (is_last && !alike.count) {
				listener.take(listener.self, &group[i]);
				continue;
			}
			gather(&alike, &group[i]);
			if (is_last)
				pass_alike(&alike, listener);
		}
	}
	VEC_FREE(&alike);
	large_table_free(ranks, source.size * sizeof *ranks);
}
