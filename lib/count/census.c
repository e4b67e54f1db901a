#include "count/census.h"

#include "base/number.h"
#include "base/rank.h"

void census_init(struct census *census, struct census_options options)
{
	*census = (struct census){.options = options,
				  .ranges.recent = TABLE_OF(struct count),
				  .branches.recent = TABLE_OF(struct count)};
}

void census_free(struct census *census)
{
	table_free(&census->ranges.recent);
	table_free(&census->branches.recent);
	VEC_FREE(&census->ranges.list);
	VEC_FREE(&census->branches.list);
}

static int compare_images(const struct image *a, const struct image *b)
{
	if (a == b)
		return 0;
	return a && b ? COMPARE(image_index(a), image_index(b)) : COMPARE(!b, !a);
}

static int compare_counts(const void *left, const void *right)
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

static void add_to(struct count *sum, const struct count *more)
{
	sum->count = add_saturating(sum->count, more->count);
	sum->not_taken = add_saturating(sum->not_taken, more->not_taken);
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

/* Returns how many differ. */
static size_t sum_alike(struct count *counts, size_t size)
{
	size_t last = 0;

	if (size > 1)
		qsort(counts, size, sizeof *counts, compare_counts);
	for (size_t i = 1; i < size; i++) {
		if (compare_counts(&counts[last], &counts[i]) == 0)
			add_to(&counts[last], &counts[i]);
		else
			counts[++last] = counts[i];
	}
	return last + 1;
}

static void settle(struct count_set *set)
{
	__typeof__(set->list) sorted = {0};
	struct rank *ranks;
	size_t size;

	TABLE_EACH (struct count, count, &set->recent)
		VEC_PUSH(&set->list, *count);
	table_free(&set->recent);
	size = set->list.count;
	ranks = must_reallocarray(NULL, size, sizeof *ranks);
	for (size_t i = 0; i < size; i++)
		ranks[i] = (struct rank){rough_key(&set->list.items[i]), i};
	ranks_sort(ranks, size);
	VEC_RESERVE(&sorted, size);
	for (size_t first = 0, next = 0; first < size; first = next) {
		struct count *alike = sorted.items + sorted.count;

		for (; next < size && ranks[next].key == ranks[first].key; next++)
			alike[next - first] = set->list.items[ranks[next].index];
		sorted.count += sum_alike(alike, next - first);
	}
	free(ranks);
	VEC_FREE(&set->list);
	set->list = sorted;
}

void census_settle(struct census *census)
{
	settle(&census->ranges);
	settle(&census->branches);
}

static void write_range(const struct count *count, struct catalog *catalog)
{
	range_begin(catalog->out, &(struct range){
					  .image = catalog_id(catalog, count->key.image),
					  .owner = {count->key.pid, count->key.tid, NO_ID},
					  .start = count->key.offset,
					  .last = count->key.offset + count->key.other,
					  .insns = count->key.detail,
					  .count = count->count,
					  .not_taken = count->not_taken,
				  });
	writer_end(catalog->out);
}

static void write_branch(const struct count *count, struct catalog *catalog)
{
	struct branch branch = {.image = catalog_id(catalog, count->key.image),
				.owner = {count->key.pid, count->key.tid, NO_ID},
				.from = count->key.offset,
				.to = count->key.other,
				.kind = (enum branch_kind)count->key.detail,
				.count = count->count};

	branch.to_image = catalog_id(catalog, count->key.to_image);
	branch_begin(catalog->out, &branch);
	writer_end(catalog->out);
}

static void write_merged(struct census *const *censuses, size_t count, bool branches,
			 struct catalog *catalog)
{
	struct remainder {
		const struct count *at, *end;
	} *lists = must_calloc(count, sizeof *lists);
	size_t left = 0;

	for (size_t i = 0; i < count; i++) {
		const struct count_set *counts =
			branches ? &censuses[i]->branches : &censuses[i]->ranges;

		if (counts->list.count)
			lists[left++] = (struct remainder){counts->list.items,
							   counts->list.items + counts->list.count};
	}
	while (left) {
		const struct count *least = lists[0].at;
		struct count sum;

		for (size_t i = 1; i < left; i++)
			least = compare_counts(lists[i].at, least) < 0 ? lists[i].at : least;
		sum = (struct count){.key = least->key};
		for (size_t i = left; i--;) {
			if (compare_counts(lists[i].at, &sum) != 0)
				continue;
			add_to(&sum, lists[i].at++);
			if (lists[i].at == lists[i].end)
				lists[i] = lists[--left];
		}
		(branches ? write_branch : write_range)(&sum, catalog);
	}
	free(lists);
}

void census_write(struct census *const *censuses, size_t count, struct catalog *catalog)
{
	write_merged(censuses, count, false, catalog);
	write_merged(censuses, count, true, catalog);
}
