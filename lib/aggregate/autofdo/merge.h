/* Sums of sample trees. The trees that are added must be finished. */
#ifndef AGGREGATE_AUTOFDO_MERGE_H
#define AGGREGATE_AUTOFDO_MERGE_H

#include "aggregate/autofdo/sample_tree.h"

/* At most 1. */
struct fraction {
	uint64_t numerator, denominator;
};

#define WHOLE ((struct fraction){1, 1})

/* Rounded up, so that what ran does not become what never ran. */
uint64_t fraction_of(struct fraction fraction, uint64_t count);

/* Adds a share of the node's own bytes, lines and targets to the node of `sum` at `index`. */
void sample_tree_add_counts(struct sample_tree *sum, uint64_t index, const struct sample_node *node,
			    struct fraction share);

/* Finds or adds the child of that name, and adds to its head. */
uint64_t sample_tree_enter(struct sample_tree *sum, struct site site, const char *name,
			   uint64_t head);

/* Adds a node with all its children at a site. A node whose checksum is not that of the one in
 * `sum` is left out; returns the total of those. */
uint64_t sample_tree_add_node(struct sample_tree *sum, struct site site,
			      const struct sample_node *node, uint64_t head);

/* The same for all the functions of a tree. */
uint64_t sample_tree_merge(struct sample_tree *sum, const struct sample_tree *other);

#endif
