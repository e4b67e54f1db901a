/* Counts a run atom by atom, along the edges of the graph, and notes what the run table needs to
 * repeat it. It stops at the very atom that is not plain. */
#include "decode/flow/counting.h"

void return_calls_load(struct return_calls *calls, const struct return_stack *stack)
{
	calls->bottom = RUN_POP_LIMIT;
	calls->top = calls->bottom + stack->depth;
	memset(calls->nodes, 0, (calls->top + 1) * sizeof *calls->nodes);
	for (uint32_t i = 0; i < stack->depth; i++)
		calls->bases[calls->top - i] = stack->entries[(stack->top - i) % RETURN_STACK_SIZE];
}

static uint64_t return_address(const struct return_calls *calls, const struct graph *graph,
			       size_t index)
{
	return calls->bases[index] + block_end(graph_block(graph, calls->nodes[index]));
}

void return_calls_store(const struct return_calls *calls, const struct graph *graph,
			struct return_stack *stack)
{
	stack->depth = 0;
	for (size_t i = calls->bottom + 1; i <= calls->top; i++)
		return_stack_push(stack, return_address(calls, graph, i));
}

void return_calls_slide(struct return_calls *calls)
{
	const size_t depth = calls->top - calls->bottom;

	for (size_t i = 1; i <= depth; i++) {
		calls->nodes[RUN_POP_LIMIT + i] = calls->nodes[calls->bottom + i];
		calls->bases[RUN_POP_LIMIT + i] = calls->bases[calls->bottom + i];
	}
	calls->bottom = RUN_POP_LIMIT;
	calls->top = calls->bottom + depth;
	calls->nodes[calls->bottom] = 0;
}

/* A walk, with what it did to the depth of the return stack. */
struct edge_walk {
	struct counting *counting;
	uint32_t node;
	bool took_address;
	int depth, lowest, highest;
	bool is_irregular; /* a return went where its call's node does not say */
};

INLINE void push_call(struct edge_walk *walk)
{
	struct return_calls *calls = &walk->counting->calls;

	if (UNLIKELY(calls->top >= CALL_STACK_SLOTS))
		return_calls_slide(calls);
	calls->nodes[++calls->top] = walk->node;
	calls->bases[calls->top] = walk->counting->base;
	calls->bottom += calls->top - calls->bottom > RETURN_STACK_SIZE;
	calls->nodes[calls->bottom] = 0;
	if (++walk->depth > walk->highest)
		walk->highest = walk->depth;
}

INLINE void pop_call(struct edge_walk *walk, const struct region *region, bool links)
{
	struct return_calls *calls = &walk->counting->calls;

	walk->is_irregular |=
		links || !calls->nodes[calls->top] ||
		calls->bases[calls->top] != region->code.start ||
		graph_block(walk->counting->graph, calls->nodes[calls->top])->view != region->view;
	calls->top--;
	if (--walk->depth < walk->lowest)
		walk->lowest = walk->depth;
}

/* Takes an indirect branch if its target is at hand: `address` if no other atom comes before that,
 * and else the top of the return stack. */
INLINE bool take_indirect(struct edge_walk *walk, uint64_t address, bool pops, bool links,
			  bool return_stack)
{
	struct counting *counting = walk->counting;
	const struct return_calls *calls = &counting->calls;
	const struct region *region;
	struct link *link;

	if (pops && (!return_stack || calls->top == calls->bottom))
		return false;
	if (pops)
		address = return_address(calls, counting->graph, calls->top);
	if (!(region = target_region(counting->flow, address)))
		return false;
	if (pops)
		pop_call(walk, region, links);
	if (return_stack && links)
		push_call(walk);
	address = (uint64_t)region->view << 32 | (address - region->code.start);
	link = links_probe(&counting->graph->links, walk->node, address);
	if (UNLIKELY(!link->target))
		link = graph_add_link(counting->graph, walk->node, address);
	link->count += counting->weight;
	counting->last_edge = walk->node + 1;
	counting->base = region->code.start;
	walk->node = link->node;
	walk->took_address = !pops;
	return true;
}

/* Returns those that it could not take. */
INLINE uint64_t take_atoms(struct edge_walk *walk, uint64_t atoms, uint64_t address, bool closed,
			   bool return_stack)
{
	struct counting *counting = walk->counting;
	struct graph *graph = counting->graph;

	for (; atoms != NO_ATOMS; atoms >>= 1) {
		const uint32_t edge = walk->node + (atoms & 1);
		uint32_t next;

		if (UNLIKELY(graph->edges[edge].next == EDGE_UNKNOWN))
			graph_follow(graph, edge);
		next = graph->edges[edge].next;
		if (LIKELY(next >= FIRST_NODE)) {
			if (return_stack && next & EDGE_PUSHES) {
				push_call(walk);
				next -= EDGE_PUSHES;
			}
			graph->edges[edge].count += counting->weight;
			counting->last_edge = edge;
			walk->node = next;
		} else if (next == EDGE_BLOCKED ||
			   !take_indirect(walk, address, !closed || atoms >> 1 != NO_ATOMS,
					  next == EDGE_INDIRECT_CALL, return_stack)) {
			break;
		}
	}
	return atoms;
}

/* `effect` has the calls that were on top before the walk. False if it did too much. */
INLINE bool find_effect(const struct edge_walk *walk, struct stack_effect *effect)
{
	const struct return_calls *calls = &walk->counting->calls;

	if (-walk->lowest > RUN_POP_LIMIT || walk->depth - walk->lowest > RUN_PUSH_LIMIT ||
	    walk->highest > RUN_PEAK_LIMIT || walk->is_irregular)
		return false;
	effect->pops = (uint8_t)-walk->lowest;
	effect->pushes = (uint8_t)(walk->depth - walk->lowest);
	effect->peak = (uint8_t)walk->highest;
	for (size_t i = max_u64(effect->pops, 1); i < RUN_POP_LIMIT; i++)
		effect->found[i] = 0;
	for (size_t i = 0; i < effect->pushes; i++)
		effect->pushed[i] = calls->nodes[calls->top + 1 - effect->pushes + i];
	return true;
}

INLINE struct walked_run walk_run(struct counting *counting, struct traced_run run,
				  struct run_table *table, bool return_stack)
{
	struct edge_walk walk = {counting, .node = counting->node};
	struct run_entry entry = {.run = {run.atoms, .first_node = counting->node}};
	struct walked_run walked = {.rest = NO_ATOMS};
	const struct block *next;

	for (size_t i = 0; return_stack && i < RUN_POP_LIMIT; i++)
		entry.effect.found[i] = counting->calls.nodes[counting->calls.top - i];
	for (uint64_t left = run.atoms; left && walked.rest == NO_ATOMS; walked.packets++) {
		uint64_t atoms = run_take_packet(&left);

		walked.rest =
			take_atoms(&walk, atoms, run.address, run.closed && !left, return_stack);
	}
	counting->node = walk.node;
	counting->last_run = counting->last_edge ? NULL : counting->last_run;
	if (walked.rest != NO_ATOMS)
		return walked;
	next = graph_block(counting->graph, walk.node);
	/* With branch broadcast, an address follows a direct branch and says what we know. */
	walked.took_address = walk.took_address || (run.closed && run.address != NO_ADDRESS &&
						    run.address == counting->base + next->offset);
	if (!table || run.closed != walked.took_address || run.atoms == (RUN_OF_BITS | NO_ATOMS) ||
	    (return_stack && !find_effect(&walk, &entry.effect)))
		return walked;
	entry.run.next_node = walk.node;
	entry.run.view = run.closed ? next->view : RUN_IS_OPEN;
	entry.run.offset = next->offset;
	run_table_add(table, counting->graph, counting->free_slot, &entry);
	return walked;
}

struct walked_run count_walk(struct counting *counting, struct traced_run run,
			     struct run_table *table)
{
	return counting->return_stack ? walk_run(counting, run, table, true)
				      : walk_run(counting, run, table, false);
}

bool count_prepare_retry(struct counting *counting, struct traced_run run)
{
	const struct region *guess =
		trace_stream_guess_region(counting->flow->walker.trace, run.address);

	if (counting->calls.top >= CALL_STACK_SLOTS) {
		return_calls_slide(&counting->calls);
		return true;
	}
	return run.closed &&
	       (run.address - guess->code.start >= guess->code.size || !guess->view) &&
	       target_region(counting->flow, run.address);
}
