/* Reads a graph's counters as ranges and branches. */
#ifndef FAST_HARVEST_H
#define FAST_HARVEST_H

#include "count/census.h"
#include "fast/graph.h"

struct count_source graph_counts(const struct graph *graph);
uint64_t graph_instructions(const struct graph *graph);

/* Moves the few counts that are high to a census, so that each edge can count GRAPH_ROOM more
 * atoms. Returns the instructions that they stand for. */
#define GRAPH_ROOM (UINT32_C(7) << 29)
uint64_t graph_make_room(struct graph *graph, struct census *census);

#endif
