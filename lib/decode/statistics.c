#include "decode/statistics.h"

#include "base/number.h"

struct gap_total {
	struct {
		struct image *image;
		uint32_t reason, detail;
	} key;
	struct gap gap; /* the sums, and the place of the first */
};

static int compare_places(const struct gap *a, const struct gap *b)
{
	RETURN_IF_ORDERED(COMPARE(a->chunk, b->chunk));
	RETURN_IF_ORDERED(COMPARE(a->unit, b->unit));
	RETURN_IF_ORDERED(COMPARE(a->position, b->position));
	return COMPARE(a->addr, b->addr);
}

size_t statistics_add_gap(struct statistics *stats, const struct gap *gap, struct image *image)
{
	struct gap_total wanted = {
		.key = {image, gap->reason, names_intern(&stats->details, gap->detail)}};
	struct gap_total *entry;
	uint64_t count;
	uint64_t bytes;

	if (!stats->gaps.entry_size)
		stats->gaps = TABLE_OF(struct gap_total);
	entry = table_add(&stats->gaps, &wanted.key, NULL);
	count = add_saturating(entry->gap.count, max_u64(gap->count, 1));
	bytes = add_saturating(entry->gap.bytes, gap->bytes);
	if (!entry->gap.count || compare_places(gap, &entry->gap) < 0)
		entry->gap = *gap;
	entry->gap.detail = names_text(&stats->details, entry->key.detail);
	entry->gap.count = count;
	entry->gap.bytes = bytes;
	return table_index(&stats->gaps, entry) + 1;
}

void statistics_add_bytes(struct statistics *stats, size_t handle, uint64_t bytes)
{
	((struct gap_total *)table_at(&stats->gaps, handle - 1))->gap.bytes += bytes;
}

void statistics_merge(struct statistics *into, struct statistics *from)
{
	into->instructions = add_saturating(into->instructions, from->instructions);
	into->exceptions += from->exceptions;
	into->guessed_threads += from->guessed_threads;
	into->newer_branches |= from->newer_branches;
	for (enum weight weight = 0; weight < WEIGHTS; weight++)
		weight_totals_add(&into->weights[weight], &from->weights[weight]);
	TABLE_EACH (struct gap_total, entry, &from->gaps) {
		if (entry->gap.count || entry->gap.bytes)
			statistics_add_gap(into, &entry->gap, entry->key.image);
		entry->gap.count = entry->gap.bytes = 0;
	}
	*from = (struct statistics){.gaps = from->gaps, .details = from->details};
}

static int64_t image_order(const struct gap_total *entry)
{
	return entry->key.image ? (int64_t)image_index(entry->key.image) : -1;
}

static int compare_entries(const void *left, const void *right)
{
	const struct gap_total *a = left;
	const struct gap_total *b = right;

	RETURN_IF_ORDERED(COMPARE(a->key.reason, b->key.reason));
	if (a->key.image != b->key.image)
		return COMPARE(image_order(a), image_order(b));
	return strcmp(a->gap.detail ? a->gap.detail : "", b->gap.detail ? b->gap.detail : "");
}

void statistics_write(struct statistics *stats, struct stream *stream)
{
	table_sort(&stats->gaps, compare_entries);
	TABLE_EACH (struct gap_total, entry, &stats->gaps) {
		struct image *image = entry->key.image;

		if (image) {
			entry->gap.path = image_name(image)->path;
			entry->gap.build_id = image_name(image)->build_id;
			if (!entry->gap.detail && image_open(image) != IMAGE_FOUND)
				entry->gap.detail = image_problem(image);
		}
		stream_gap(stream, &entry->gap);
	}
}

void statistics_free(struct statistics *stats)
{
	table_free(&stats->gaps);
	names_free(&stats->details);
	*stats = (struct statistics){0};
}
