/* The counts of source locations, for GCC, in code that GCC compiled. */
#ifndef AGGREGATE_AUTOFDO_GCC_COUNTS_H
#define AGGREGATE_AUTOFDO_GCC_COUNTS_H

#include "aggregate/autofdo/counts.h"
#include "aggregate/autofdo/sample_tree.h"

/* One line in one copy of a function, which may be a clone or be inlined. */
struct line_copy {
	uint64_t node, entry;
	uint32_t scope_id, line; /* the line as in struct location */
};

struct gcc_row {
	struct line_copy copy;
	uint32_t discriminator, factor;
	const struct lines_function *function;
	const struct lines_row *row;
};

/* The rows of all the functions that have one name, each function's in order. */
typedef VEC(struct gcc_row) gcc_row_list;

/* The offsets at which a branch that ran ends a basic block or enters one. */
typedef VEC(uint64_t) block_start_list;
block_start_list gcc_block_starts(const struct counts *counts, const struct profile_image *image);

/* Adds a line to `samples` for each location of the rows or, without `discriminators`, each line.
 */
void gcc_counts_add(struct sample_tree *samples, const gcc_row_list *rows,
		    const struct counts *counts, const block_start_list *starts,
		    bool discriminators);

#endif
