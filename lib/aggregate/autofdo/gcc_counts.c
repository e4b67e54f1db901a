/* GCC gives each basic block the greatest count among its statements, early in compilation, and
 * works out the edges by subtraction. So a count that is too high, or too low by a copy, turns a
 * branch's probability round, while a count that is missing is usually made up from the neighbours.
 *
 * The traced code has been through all the later passes. They copy blocks (threading, loop
 * headers), and they move instructions into blocks that run more or less often (hoisting,
 * if-conversion). A location is therefore counted only in the machine blocks that witness it, and
 * those are added:
 *
 *   1. where it has a conditional branch or a call, which are copied but not moved;
 *   2. failing that, where one of its statements begins and it has code;
 *   3. failing that, where it has code in a block that witnesses nothing else;
 *   4. failing that, where a statement begins without code.
 *
 * A location without a witness is left for GCC to work out. */
#include "aggregate/autofdo/gcc_counts.h"

#include "aggregate/autofdo/gcc_evidence.h"
#include "base/search.h"
#include "record/source_lines.h"

struct machine_block {
	uint64_t key;
	bool is_witness;
};

block_start_list gcc_block_starts(const struct counts *counts, const struct profile_image *image)
{
	size_t count;
	const struct lines_function *functions = lines_functions(image->lines, &count);
	block_start_list starts = {0};

	VEC_PUSH(&starts, 0);
	for (size_t i = 0; i < count; i++) {
		VEC_PUSH(&starts, functions[i].start);
		VEC_EACH (at, &functions[i].conditionals)
			VEC_PUSH(&starts, functions[i].start + *at + counts->instruction_size);
	}
	VEC_EACH (each, &counts->branches) {
		const struct profile_branch *branch = *each;

		if (!branch_links(branch->kind))
			VEC_PUSH(&starts, branch->from + counts->instruction_size);
		if (branch->to_image == image && branch->kind != BRANCH_RETURN &&
		    branch->kind != BRANCH_EXCEPTION_RETURN)
			VEC_PUSH(&starts, branch->to);
	}
	VEC_SORT(&starts, compare_leading_u64);
	return starts;
}

static size_t next_start(const struct evidence *evidence, uint64_t offset)
{
	size_t next;

	VEC_PARTITION(next, start, evidence->starts, *start <= offset);
	return next;
}

static uint64_t block_at(const struct evidence *evidence, uint64_t offset)
{
	return evidence->starts->items[next_start(evidence, offset) - 1];
}

static uint64_t count_at(const struct evidence *evidence, uint64_t offset)
{
	return counts_over(evidence->counts, offset, 0).first;
}

static struct part *part_of(struct evidence *evidence, const struct gcc_row *row, uint64_t block)
{
	return table_add(&evidence->parts, &(struct part_key){row->copy, row->discriminator, block},
			 NULL);
}

static struct machine_block *block_of(struct evidence *evidence, const struct part *part)
{
	return table_add(&evidence->blocks, &part->key.block, NULL);
}

static bool is_test(const struct lines_function *function, uint64_t offset)
{
	size_t i;

	VEC_PARTITION(i, at, &function->conditionals, function->start + *at < offset);
	return i < function->conditionals.count &&
	       function->start + function->conditionals.items[i] == offset;
}

static void add_inflow(struct evidence *evidence, const struct gcc_row *row, uint64_t block,
		       uint64_t passes)
{
	struct part *part = part_of(evidence, row, block);

	part->from_own_test = add_saturating(part->from_own_test, passes);
}

/* Follows the branches from `start` up to `end`, which are in one block. */
static void note_branches(struct evidence *evidence, const struct gcc_row *row, uint64_t start,
			  uint64_t end)
{
	const struct counts *counts = evidence->counts;
	uint64_t block = block_at(evidence, start), last = end - counts->instruction_size;
	bool ends_in_test = is_test(row->function, last);
	size_t i;

	VEC_PARTITION(i, branch, &counts->branches, (*branch)->from < start);
	for (; i < counts->branches.count && counts->branches.items[i]->from < end; i++) {
		const struct profile_branch *branch = counts->branches.items[i];

		part_of(evidence, row, block)->has_call |= branch_links(branch->kind);
		if (ends_in_test && branch->from == last && branch->to != block)
			add_inflow(evidence, row, branch->to, branch->count);
	}
	if (!ends_in_test)
		return;
	part_of(evidence, row, block)->has_test = true;
	line_in(evidence, row->copy, block)->has_test = true;
	add_inflow(evidence, row, end,
		   subtract_saturating(count_at(evidence, last), counts_taken(counts, last)));
}

static void note_instructions(struct evidence *evidence, const struct gcc_row *row)
{
	uint64_t start = row->function->start + row->row->at, row_end = start + row->row->size;

	for (uint64_t end; start < row_end; start = end) {
		size_t next = next_start(evidence, start);
		struct part *part = part_of(evidence, row, evidence->starts->items[next - 1]);

		end = next < evidence->starts->count
			      ? min_u64(evidence->starts->items[next], row_end)
			      : row_end;
		part->count = max_u64(part->count,
				      multiply_saturating(count_at(evidence, start), row->factor));
		part->has_instruction = true;
		line_in(evidence, row->copy, part->key.block)->has_instruction = true;
		note_branches(evidence, row, start, end);
	}
}

/* A statement whose code went elsewhere. Before a label it belongs to the block that falls into
 * the label or, after a test, to the way from the one to the other, which gets an odd address. */
static void note_bare_statement(struct evidence *evidence, const struct gcc_row *row,
				uint64_t offset)
{
	struct stretch_counts ran = counts_of_row(evidence->counts, row->function, row->row);
	uint64_t before = offset - evidence->counts->instruction_size;
	uint64_t block = ran.least == ran.first			   ? block_at(evidence, offset)
			 : ran.least == count_at(evidence, before) ? block_at(evidence, before)
								   : offset | 1;
	struct part *part = part_of(evidence, row, block);

	part->count = max_u64(part->count, multiply_saturating(ran.least, row->factor));
	part->has_statement = true;
}

/* Only the first statement of a block has its discriminator; the others show 0. A statement without
 * code beside another part of its line is what remains of an arm that was if-converted. */
static void note_statement(struct evidence *evidence, const struct gcc_row *row)
{
	uint64_t offset = row->function->start + row->row->at, block = block_at(evidence, offset);
	struct line_block *line = line_in(evidence, row->copy, block);
	struct part *part = part_of(evidence, row, block);

	if (!line->has_statement)
		line->first_discriminator = row->discriminator;
	line->has_statement = true;
	line->has_discriminated_statement |= row->discriminator != 0;
	if (line->has_discriminated_statement && !row->discriminator)
		return;
	if (part->has_instruction)
		part->has_statement = true;
	else if (!line->has_instruction && line->first_discriminator == row->discriminator)
		note_bare_statement(evidence, row, offset);
}

static int compare_locations(const struct part_key *one, const struct part_key *other)
{
	RETURN_IF_ORDERED(compare_copies(&one->copy, &other->copy));
	return COMPARE(one->discriminator, other->discriminator);
}

static int compare_parts(const void *a, const void *b)
{
	const struct part_key *one = a, *other = b;

	RETURN_IF_ORDERED(compare_locations(one, other));
	return COMPARE(one->block, other->block);
}

static void list_locations(struct evidence *evidence)
{
	table_sort(&evidence->parts, compare_parts);
	TABLE_EACH (struct part, part, &evidence->parts) {
		if (part == evidence->parts.entries || compare_locations(&part[-1].key, &part->key))
			VEC_PUSH(&evidence->locations, (struct location_count){.first = part});
		evidence->locations.items[evidence->locations.count - 1].end = part + 1;
	}
}

/* Steps 1, 2 and 4. A test that only another test of its location leads to is no copy of that one,
 * but the next step of a switch or of a compound condition. */
static void count_witnesses(struct evidence *evidence, struct location_count *location)
{
	uint64_t tests = 0, calls = 0, statements = 0, bare = 0;
	bool has_code = false;

	for (struct part *part = location->first; part < location->end; part++) {
		if (part->has_test && part->count > part->from_own_test)
			tests = add_saturating(tests, part->count);
		if (part->has_call)
			calls = add_saturating(calls, part->count);
		if (part->has_statement && part->has_instruction)
			statements = add_saturating(statements, part->count);
		else if (part->has_statement)
			bare = max_u64(bare, part->count);
		has_code |= part->has_statement && part->has_instruction;
		location->has_test |= part->has_test;
	}
	location->count = tests || calls ? max_u64(tests, calls) : has_code ? statements : bare;
	for (struct part *part = location->first; part < location->end; part++) {
		part->is_witness = part->has_test || part->has_call ||
				   (part->has_statement && part->has_instruction == has_code);
		location->is_known |= part->is_witness;
		block_of(evidence, part)->is_witness |= part->is_witness;
	}
	location->is_bare = location->is_known && !has_code && !location->has_test && !calls;
}

/* Step 3. Code that never ran is believed if it has a discriminator, and so no statement that could
 * witness it. Otherwise it may be all that is left of a line that did run. */
static void count_unwitnessed(struct evidence *evidence, struct location_count *location)
{
	uint64_t most = 0, most_alone = 0;
	bool is_alone = false, has_code = false;

	for (struct part *part = location->first; part < location->end; part++) {
		if (!part->has_instruction)
			continue;
		has_code = true;
		most = max_u64(most, part->count);
		if (block_of(evidence, part)->is_witness)
			continue;
		is_alone = true;
		most_alone = max_u64(most_alone, part->count);
	}
	if (location->is_bare && !most_alone)
		return;
	location->is_known = most_alone || (has_code && !most &&
					    (is_alone || location->first->key.discriminator));
	location->count = location->is_known ? most_alone : most;
	for (struct part *part = location->first; part < location->end; part++)
		part->is_witness = false;
}

void gcc_counts_add(struct sample_tree *samples, const gcc_row_list *rows,
		    const struct counts *counts, const block_start_list *starts,
		    bool discriminators)
{
	struct evidence evidence = {
		.counts = counts,
		.starts = starts,
		.parts = TABLE_OF(struct part),
		.line_blocks = TABLE_OF(struct line_block),
		.blocks = TABLE_OF(struct machine_block),
	};

	VEC_EACH (row, rows)
		note_instructions(&evidence, row);
	VEC_EACH (row, rows)
		if (row->row->statement)
			note_statement(&evidence, row);
	list_locations(&evidence);
	VEC_EACH (location, &evidence.locations)
		count_witnesses(&evidence, location);
	VEC_EACH (location, &evidence.locations) {
		if (!location->is_known || location->is_bare)
			count_unwitnessed(&evidence, location);
		if (discriminators)
			add_line(samples, location, location->first->key.discriminator);
	}
	if (!discriminators && evidence.locations.count)
		gcc_add_whole_lines(samples, &evidence);
	VEC_FREE(&evidence.locations);
	table_free(&evidence.parts);
	table_free(&evidence.line_blocks);
	table_free(&evidence.blocks);
}
