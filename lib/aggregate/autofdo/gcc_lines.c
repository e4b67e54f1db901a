/* GCC 12 has one count for all the blocks of a line, as in `if (a && b) return;`. Most of those
 * blocks also hold a statement of a simple line, which has one count and no test. That anchors
 * them, and the line's count is spent on the blocks that have no anchor. */
#include "aggregate/autofdo/gcc_evidence.h"

/* The first simple line that one copy of a function has in a machine block, and its last simple
 * line or test. The key's line and discriminator are 0. */
struct anchor {
	struct part_key key;
	uint32_t line, last_line;
};

/* The different counts that the source blocks of one line have. */
struct line_counts {
	size_t blocks, unanchored;
	uint64_t least, most, least_unanchored;
	uint64_t most_unmatched; /* of the unanchored counts that no simple line comes near */
	bool has_test;
};

/* The highest bit. */
static uint64_t magnitude(uint64_t count)
{
	return count ? UINT64_C(1) << (63 - __builtin_clzll(count)) : 0;
}

static void add_source_block(const struct evidence *evidence, struct line_counts *line,
			     uint64_t count, bool is_anchored)
{
	line->least = line->blocks++ ? min_u64(line->least, count) : count;
	line->most = max_u64(line->most, count);
	if (is_anchored)
		return;
	line->least_unanchored =
		line->unanchored++ ? min_u64(line->least_unanchored, count) : count;
	if (!(evidence->simple_magnitudes & (magnitude(count) | magnitude(count) >> 1)))
		line->most_unmatched = max_u64(line->most_unmatched, count);
}

static struct part_key anchor_key(const struct part *part)
{
	struct part_key key = {.copy = part->key.copy, .block = part->key.block};

	key.copy.line = 0;
	return key;
}

/* A test that follows later lines is that of a loop, and had a block to itself before rotation. */
static bool has_anchor(const struct evidence *evidence, const struct part *part)
{
	struct part_key key = anchor_key(part);
	const struct anchor *anchor = table_find(&evidence->anchors, &key);

	return anchor && (!part->has_test || anchor->line < part->key.copy.line);
}

/* The lines of a copy come in order. A test is no anchor, but may close a block that has one. */
static void add_anchor(struct evidence *evidence, const struct part *part, bool is_simple)
{
	struct part_key key = anchor_key(part);
	bool added = false;
	struct anchor *anchor = is_simple ? table_add(&evidence->anchors, &key, &added)
					  : table_find(&evidence->anchors, &key);

	if (added)
		anchor->line = part->key.copy.line;
	if (anchor)
		anchor->last_line = part->key.copy.line;
}

/* Such a line adds nothing, and may hide a select, whose arm GCC would take to run every time. */
static bool lies_between_anchors(const struct evidence *evidence, const struct part *first,
				 const struct part *end)
{
	for (const struct part *part = first; part < end; part++) {
		struct part_key key = anchor_key(part);
		const struct anchor *anchor = table_find(&evidence->anchors, &key);
		uint32_t line = part->key.copy.line;

		if (part->is_witness && (part->has_call || !anchor || line <= anchor->line ||
					 line >= anchor->last_line))
			return false;
	}
	return true;
}

/* GCC 12 does not always give the statement after a test a discriminator. */
static void add_source_blocks(struct evidence *evidence, const struct location_count *location,
			      struct line_counts *line)
{
	size_t witnesses = 0, anchored = 0;

	for (struct part *part = location->first; part < location->end; part++) {
		if (!part->is_witness)
			continue;
		if (!location->has_test ||
		    line_in(evidence, part->key.copy, part->key.block)->has_test) {
			witnesses++;
			anchored += has_anchor(evidence, part);
		} else if (part->has_statement && part->has_instruction) {
			add_source_block(evidence, line, part->count, has_anchor(evidence, part));
		}
	}
	add_source_block(evidence, line, location->count, witnesses && anchored == witnesses);
	line->has_test |= location->has_test;
}

/* Returns the first location of the next line. */
static struct location_count *count_line(struct evidence *evidence, struct location_count *first,
					 struct line_counts *line)
{
	struct location_count *end = evidence->locations.items + evidence->locations.count;
	struct location_count *location = first;

	*line = (struct line_counts){0};
	for (;
	     location < end && !compare_copies(&location->first->key.copy, &first->first->key.copy);
	     location++)
		if (location->is_known)
			add_source_blocks(evidence, location, line);
	return location;
}

static void find_simple_lines(struct evidence *evidence)
{
	struct location_count *end = evidence->locations.items + evidence->locations.count, *next;
	struct line_counts line;

	for (struct location_count *first = evidence->locations.items; first < end; first = next) {
		next = count_line(evidence, first, &line);
		bool is_simple = line.blocks && !line.has_test && line.least == line.most;

		if (is_simple)
			evidence->simple_magnitudes |= magnitude(line.most);
		for (struct part *part = first->first; part < next[-1].end; part++)
			if (part->is_witness && (is_simple || part->has_test))
				add_anchor(evidence, part, is_simple);
	}
}

/* GCC raises a block to the count of another that always runs with it, but never lowers one. So the
 * line gets its least count, unless a greater one is to be had nowhere else. A lone test that has
 * an anchor gets none, since its line may hold an arm that left no trace. */
void gcc_add_whole_lines(struct sample_tree *samples, struct evidence *evidence)
{
	struct location_count *end = evidence->locations.items + evidence->locations.count, *next;
	struct line_counts line;

	evidence->anchors = TABLE_OF(struct anchor);
	find_simple_lines(evidence);
	for (struct location_count *first = evidence->locations.items; first < end; first = next) {
		struct location_count whole = *first;

		next = count_line(evidence, first, &line);
		if (line.blocks)
			whole.count = line.unanchored
					      ? max_u64(line.least_unanchored, line.most_unmatched)
					      : line.least;
		whole.is_known =
			line.blocks > 1 || (line.blocks && !line.has_test) || line.unanchored;
		if (!line.has_test && line.most &&
		    lies_between_anchors(evidence, first->first, next[-1].end))
			whole.is_known = false;
		add_line(samples, &whole, 0);
	}
	table_free(&evidence->anchors);
}
