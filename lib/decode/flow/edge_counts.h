/* Reads a graph's counters as ranges and branches. */
#ifndef DECODE_FLOW_EDGE_COUNTS_H
#define DECODE_FLOW_EDGE_COUNTS_H

#include "decode/count/counters.h"
#include "decode/flow/graph.h"

struct count_source graph_counts(const struct graph *graph);
uint64_t graph_instructions(const struct graph *graph);

/* Moves the few counts that are high to a set of counters, so that each edge can count GRAPH_ROOM
 * more atoms. Returns the instructions that they stand for. */
#define GRAPH_ROOM (UINT32_C(7) << 29)
uint64_t graph_make_room(struct graph *graph, struct counters *counters);

#endif
