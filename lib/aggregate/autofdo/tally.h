/* The rules by which the counts of a line's instructions become the count of the line. */
#ifndef AGGREGATE_AUTOFDO_TALLY_H
#define AGGREGATE_AUTOFDO_TALLY_H

#include "aggregate/autofdo/counts.h"
#include "aggregate/autofdo/options.h"
#include "base/number.h"

/* One line in one copy of a function. */
struct line_tally {
	uint64_t most, statement, least;
	bool has_instruction, has_statement;
};

/* One pass through the row stands for `factor` through the line, in an unrolled loop. */
static inline void line_tally_add(struct line_tally *tally, const struct lines_row *row,
				  const struct stretch_counts *counts, uint64_t factor)
{
	tally->most = max_u64(tally->most, multiply_saturating(counts->most, factor));
	tally->has_instruction |= row->size != 0;
	if (!row->statement)
		return;
	tally->statement = max_u64(tally->statement, multiply_saturating(counts->first, factor));
	tally->least = max_u64(tally->least, multiply_saturating(counts->least, factor));
	tally->has_statement = true;
}

/* An instruction may have been moved out of its branch or loop, but the start of a statement stays.
 * A start without code of its own may fall on the hotter block that follows, so beyond the passes
 * that are sure it counts only as far as an instruction bears it out. */
static inline uint64_t line_tally_count(const struct line_tally *tally, enum line_count rule)
{
	if (rule == LINE_COUNT_MAX || !tally->has_statement)
		return tally->most;
	if (!tally->has_instruction)
		return tally->statement;
	return max_u64(tally->least, min_u64(tally->statement, tally->most));
}

#endif
