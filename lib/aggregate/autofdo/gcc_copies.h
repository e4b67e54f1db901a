/* Rearranges a finished tree from the functions of the traced binary to those that GCC has when it
 * reads the profile. The result is finished. */
#ifndef AGGREGATE_AUTOFDO_GCC_COPIES_H
#define AGGREGATE_AUTOFDO_GCC_COPIES_H

#include "aggregate/autofdo/sample_tree.h"

/* GCC splits a function into a head, which it inlines, and a part, which the head calls. With a
 * profile it inlines the function whole, and would take the part for dead in every copy. So a part
 * is shared out among the heads, by their calls of it. */
void gcc_join_parts(struct sample_tree *samples, enum line_count rule);

/* GCC inlines only some of the copies again before it reads their counts. For the others it looks
 * at the function itself, so each inlined copy is also added to that. */
void gcc_outline_copies(struct sample_tree *samples, enum line_count rule);

#endif
