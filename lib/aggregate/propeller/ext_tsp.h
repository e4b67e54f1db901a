/* Orders the blocks of a function by the Ext-TSP score of Newell and Pupyrev, "Improved Basic Block
 * Reordering". */
#ifndef AGGREGATE_PROPELLER_EXT_TSP_H
#define AGGREGATE_PROPELLER_EXT_TSP_H

#include "base/memory.h"

#include <stdint.h>

struct layout_node {
	uint64_t size; /* in bytes; not 0 */
	uint64_t count;
};

struct layout_edge {
	uint32_t from, to; /* indices of nodes */
	uint64_t count;
};

/* Node 0 is the entry. */
struct layout_graph {
	VEC(struct layout_node) nodes;
	VEC(struct layout_edge) edges;
};

/* The index of every node, the entry first, for the caller to free. */
uint32_t *ext_tsp_order(const struct layout_graph *graph);

#endif
