/* What the two halves of count_loop() share. One is for trace with few timestamps and cycle counts,
 * and the other for trace that is full of them. */
#ifndef DECODE_FLOW_COUNTING_H
#define DECODE_FLOW_COUNTING_H

#include "decode/flow/loop_cursor.h"

/* The return stack's depth, from where it was when a run began. */
struct stack_use {
	int depth, lowest, highest;
	bool returns_beyond_view; /* a call in the run was the last instruction of its view */
};

struct counting {
	struct flow *flow;
	struct graph *graph;
	uint32_t weight; /* 0 while the selection leaves out what is running */
	bool return_stack;

	uint32_t last_edge; /* that an atom went along, or 0 */
	size_t timing_packets;
	struct stack_use stack_use;
	size_t wasted; /* lookups, since the run table's last review */
};

void count_sparse(struct counting *counting, struct loop *loop);
void count_dense(struct counting *counting, struct loop *loop);

INLINE uint64_t return_stack_below(const struct return_stack *stack, uint32_t depth)
{
	return stack->entries[(stack->top - depth) % RETURN_STACK_SIZE];
}

INLINE void push_return(struct counting *counting, uint64_t base, uint32_t node)
{
	const struct block *block = graph_block(counting->graph, node);

	return_stack_push(&counting->flow->returns,
			  base + block->offset + 4 * (uint64_t)block->insns);
	if (++counting->stack_use.depth > counting->stack_use.highest)
		counting->stack_use.highest = counting->stack_use.depth;
}

INLINE void note_pop(struct counting *counting, bool changes_view)
{
	if (changes_view && counting->stack_use.depth > counting->stack_use.lowest)
		counting->stack_use.returns_beyond_view = true;
	if (--counting->stack_use.depth < counting->stack_use.lowest)
		counting->stack_use.lowest = counting->stack_use.depth;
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

/* What was so where a run began. */
struct run_start {
	uint64_t base;
	uint64_t tops[RUN_POP_LIMIT]; /* of the return stack */
	uint32_t node;
};

INLINE struct run_start start_run(struct counting *counting, uint64_t base, uint32_t node)
{
	struct run_start start = {base, .node = node};

	counting->stack_use = (struct stack_use){0};
	for (uint32_t i = 0; i < RUN_POP_LIMIT; i++)
		start.tops[i] = return_stack_below(&counting->flow->returns, i);
	return start;
}

/* Enters a run that has just been walked, unless it does too much to the return stack. */
void enter_run(struct counting *counting, struct counted_run *slot, struct run_key key,
	       const struct run_start *start, uint32_t next_node);

INLINE uint64_t place_in(const struct region *region, uint64_t address)
{
	return (uint64_t)region->view << 32 | (address - region->code.start);
}

/* Runs that differ only in where they return to should not share a slot. */
INLINE uint64_t origin_with_stack(const struct counting *counting, uint64_t origin)
{
	const struct return_stack *stack = &counting->flow->returns;

	return origin ^ (stack->depth ? return_stack_peek(stack) & 0xfff : 0) << 40;
}

/* Does to the return stack what a run does, and moves `base` to the view that it returns to. False,
 * with nothing done, if the stack does not lead where it did. */
INLINE bool repeat_effect(struct counting *counting, const struct stack_effect *effect,
			  uint64_t *base)
{
	struct return_stack *stack = &counting->flow->returns;
	uint64_t last_base = *base;

	if (stack->depth < effect->pops)
		return false;
	for (uint32_t i = 0; i < effect->pops; i++) {
		uint64_t address = return_stack_below(stack, i);
		const struct region *region =
			trace_stream_region(counting->flow->walker.trace, address);

		if (place_in(region, address) != effect->popped[i])
			return false;
		last_base = region->code.start;
	}
	stack->depth =
		(uint32_t)min_u64(stack->depth, RETURN_STACK_SIZE - effect->peak) - effect->pops;
	stack->top -= effect->pops;
	for (uint32_t i = 0; i < effect->pushes; i++)
		return_stack_push(stack, last_base + effect->pushed[i]);
	*base = last_base;
	return true;
}

#endif
