#include "count/census.h"

#include "base/number.h"
#include "base/rank.h"

void census_init(struct census *census, struct census_options options)
{
	*census = (struct census){options, TABLE_OF(struct count), TABLE_OF(struct count)};
}

void census_free(struct census *census)
{
	table_free(&census->ranges);
	table_free(&census->branches);
}

void counts_add(struct table *counts, const struct count *more)
{
	struct count *sum = table_add(counts, &more->key, NULL);

	sum->count = add_saturating(sum->count, more->count);
	sum->not_taken = add_saturating(sum->not_taken, more->not_taken);
}

void census_merge(struct census *into, const struct census *from)
{
	TABLE_EACH (const struct count, count, &from->ranges)
		counts_add(&into->ranges, count);
	TABLE_EACH (const struct count, count, &from->branches)
		counts_add(&into->branches, count);
}

static int compare_images(const struct image *a, const struct image *b)
{
	if (a == b)
		return 0;
	return a && b ? COMPARE(image_index(a), image_index(b)) : COMPARE(!b, !a);
}

static int compare_ranked(const void *left, const void *right, void *counts)
{
	const struct count *a = (struct count *)counts + ((const struct rank *)left)->index;
	const struct count *b = (struct count *)counts + ((const struct rank *)right)->index;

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

/* In the order of compare_ranked(), but it may not tell two counts apart. */
static uint64_t rough_key(const struct count *count)
{
	enum { OFFSET_BITS = 40 };
	const uint64_t last_image = UINT64_MAX >> OFFSET_BITS;
	uint64_t image = image_index(count->key.image);

	if (image >= last_image)
		return UINT64_MAX;
	return image << OFFSET_BITS | min_u64(count->key.offset, (UINT64_C(1) << OFFSET_BITS) - 1);
}

static struct rank *rank_counts(const struct table *counts)
{
	struct rank *ranks = must_reallocarray(NULL, counts->count, sizeof *ranks);

	for (size_t i = 0; i < counts->count; i++)
		ranks[i] = (struct rank){rough_key((struct count *)counts->entries + i), i};
	ranks_sort(ranks, counts->count);
	for (size_t first = 0, next = 0; first < counts->count; first = next) {
		while (next < counts->count && ranks[next].key == ranks[first].key)
			next++;
		if (next - first > 1)
			qsort_r(ranks + first, next - first, sizeof *ranks, compare_ranked,
				counts->entries);
	}
	return ranks;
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

static void write_in_order(const struct table *counts, struct catalog *catalog,
			   void (*write_one)(const struct count *, struct catalog *))
{
	enum { AHEAD = 8 };
	const struct count *entries = counts->entries;
	struct rank *ranks = rank_counts(counts);

	for (size_t i = 0; i < counts->count; i++) {
		if (i + AHEAD < counts->count)
			__builtin_prefetch(&entries[ranks[i + AHEAD].index]);
		write_one(&entries[ranks[i].index], catalog);
	}
	free(ranks);
}

void census_write(const struct census *census, struct catalog *catalog)
{
	write_in_order(&census->ranges, catalog, write_range);
	write_in_order(&census->branches, catalog, write_branch);
}
