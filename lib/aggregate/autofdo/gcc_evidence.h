/* What gcc_counts.c finds out about the functions of one name, and shares with gcc_lines.c. */
#ifndef AGGREGATE_AUTOFDO_GCC_EVIDENCE_H
#define AGGREGATE_AUTOFDO_GCC_EVIDENCE_H

#include "aggregate/autofdo/gcc_counts.h"
#include "base/number.h"

/* What one location has in one machine block. */
struct part {
	struct part_key {
		struct line_copy copy;
		uint64_t discriminator, block;
	} key;
	uint64_t count;
	uint64_t from_own_test; /* passes that came straight from a test of the same location */
	bool has_instruction, has_test, has_call, has_statement;
	bool is_witness;
};

/* What all the locations of one line have in one machine block; the key's discriminator is 0. */
struct line_block {
	struct part_key key;
	uint32_t first_discriminator; /* of its statements */
	bool has_instruction, has_test, has_statement, has_discriminated_statement;
};

struct location_count {
	struct part *first, *end;
	uint64_t count; /* if not known, the most that it is likely to be */
	bool is_known, is_bare, has_test;
};

struct evidence {
	const struct counts *counts;
	const block_start_list *starts;
	struct table parts, line_blocks, blocks, anchors;
	uint64_t simple_magnitudes;	      /* of the counts of simple lines */
	VEC(struct location_count) locations; /* by copy and discriminator */
};

static inline struct line_block *line_in(struct evidence *evidence, struct line_copy copy,
					 uint64_t block)
{
	return table_add(&evidence->line_blocks, &(struct part_key){copy, 0, block}, NULL);
}

static inline int compare_copies(const struct line_copy *one, const struct line_copy *other)
{
	RETURN_IF_ORDERED(COMPARE(one->node, other->node));
	RETURN_IF_ORDERED(COMPARE(one->entry, other->entry));
	RETURN_IF_ORDERED(COMPARE(one->scope_id, other->scope_id));
	return COMPARE(one->line, other->line);
}

static inline void add_line(struct sample_tree *samples, const struct location_count *location,
			    uint32_t discriminator)
{
	const struct line_copy *copy = &location->first->key.copy;
	struct sample_line *line =
		sample_tree_line(samples, (struct site){copy->node, {copy->line, discriminator}});

	if (location->is_known)
		line->count = add_saturating(line->count, location->count);
	else
		line->doubt = add_saturating(line->doubt, add_saturating(location->count, 1));
}

/* Adds one count for all the locations of each line. There must be a location. */
void gcc_add_whole_lines(struct sample_tree *samples, struct evidence *evidence);

#endif
