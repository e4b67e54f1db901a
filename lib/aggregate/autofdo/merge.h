/* Sums of sample trees. The trees that are added must be finished. */
#ifndef AGGREGATE_AUTOFDO_MERGE_H
#define AGGREGATE_AUTOFDO_MERGE_H

#include "aggregate/autofdo/sample_tree.h"

/* Adds `other` to `sum`. A function whose checksum is not that of the one in `sum` is left out;
 * returns the bytes of code that ran in those. */
uint64_t sample_tree_merge(struct sample_tree *sum, const struct sample_tree *other);

/* Also counts each inlined copy of a function as if the function had been called. The result is
 * finished. */
void sample_tree_outline(struct sample_tree *samples, enum line_count rule);

#endif
