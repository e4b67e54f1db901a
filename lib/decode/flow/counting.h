/* What the two halves of count_loop() share. One is for trace with few timestamps and cycle counts,
 * and the other for trace that is full of them. */
#ifndef DECODE_FLOW_COUNTING_H
#define DECODE_FLOW_COUNTING_H

#include "decode/flow/loop_cursor.h"

struct counting {
	struct flow *flow;
	struct graph *graph;
	uint32_t weight; /* 0 while the selection leaves out what is running */
	bool return_stack;

	uint32_t last_edge; /* that an atom went along, or 0 */
	size_t timing_packets;
	bool used_return_stack; /* since the last lookup that failed */
	size_t wasted;		/* lookups, since the run table's last review */
};

void count_sparse(struct counting *counting, struct loop *loop);
void count_dense(struct counting *counting, struct loop *loop);

INLINE void push_return(struct counting *counting, uint64_t base, uint32_t node)
{
	const struct block *block = graph_block(counting->graph, node);

	return_stack_push(&counting->flow->returns,
			  base + block->offset + 4 * (uint64_t)block->insns);
	counting->used_return_stack = true;
}

/* Follows edges for as long as the atoms are of direct branches, and returns EDGE_BLOCKED,
 * EDGE_INDIRECT or EDGE_INDIRECT_CALL for the first that is not; or 0 when they run out. */
INLINE uint32_t count_edges(struct counting *counting, uint64_t base, uint32_t *node,
			    uint64_t *atoms, bool return_stack)
{
	struct edge *edges = counting->graph->edges;
	const uint32_t weight = counting->weight;
	uint32_t edge, next;

	do {
		edge = *node + (*atoms & 1);
		next = edges[edge].next;
		if (UNLIKELY(next == EDGE_UNKNOWN)) {
			graph_follow(counting->graph, edge);
			edges = counting->graph->edges;
			next = edges[edge].next;
		}
		if (next < FIRST_NODE)
			return next;
		if (return_stack && next & EDGE_PUSHES) {
			push_return(counting, base, *node);
			next -= EDGE_PUSHES;
		}
		edges[edge].count += weight;
		counting->last_edge = edge;
		*node = next;
		*atoms >>= 1;
	} while (*atoms != NO_ATOMS);
	return 0;
}

/* Counts an indirect branch, and returns the node of its target. */
INLINE uint32_t count_link(struct counting *counting, uint32_t source, uint64_t target)
{
	struct link *link = links_probe(&counting->graph->links, source, target);

	if (UNLIKELY(!link->target))
		link = graph_add_link(counting->graph, source, target);
	link->count += counting->weight;
	counting->last_edge = source + 1;
	return link->node;
}

/* Enters a run that has just been walked, unless it depends on the return stack. */
static inline void enter_run(struct counting *counting, struct counted_run *slot,
			     struct run_key key, uint32_t first_node, uint32_t next_node)
{
	struct counted_run run = {key, first_node, next_node, 0, counting->last_edge};

	counting->wasted +=
		counting->used_return_stack || run_table_replace(counting->graph, slot, &run);
}

#endif
