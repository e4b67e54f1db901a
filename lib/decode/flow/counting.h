/* What the two halves of count_loop() share. One is for trace with few timestamps and cycle counts,
 * and the other for trace that is full of them. Each cuts the trace into runs and looks those up in
 * the run table. A run that is not there is walked. */
#ifndef DECODE_FLOW_COUNTING_H
#define DECODE_FLOW_COUNTING_H

#include "decode/flow/loop_cursor.h"

enum { CALL_STACK_SLOTS = 128 };

/* The flow's return stack while the loop runs, in a form that needs no region to be compared, and
 * no branch to be changed. An entry is the node of a call, and the base of its view; or, for one
 * from before the loop, node 0 and the whole address. Those above `bottom` up to `top` are in use.
 * They creep upwards as the oldest are lost, until return_calls_slide() moves them back. */
struct return_calls {
	size_t top, bottom; /* the node at `bottom` is 0 */
	uint32_t nodes[CALL_STACK_SLOTS + RUN_PEAK_LIMIT];
	uint64_t bases[CALL_STACK_SLOTS + RUN_PEAK_LIMIT];
};

struct counting {
	struct flow *flow;
	struct graph *graph;
	uint32_t weight; /* 0 while the selection leaves out what is running */
	bool return_stack;

	uint64_t base; /* the address at which the node's view is mapped */
	uint32_t node;
	/* The last atom's edge; or 0, and then that atom was the last of `last_run`, if any. */
	uint32_t last_edge;
	const struct counted_run *last_run;
	size_t timing_packets;
	uint32_t *free_slot; /* where the last lookup failed */
	struct return_calls calls;
};

void count_sparse(struct counting *counting, struct loop *loop);
void count_dense(struct counting *counting, struct loop *loop);

void return_calls_load(struct return_calls *calls, const struct return_stack *stack);
void return_calls_store(const struct return_calls *calls, const struct graph *graph,
			struct return_stack *stack);
void return_calls_slide(struct return_calls *calls);

/* A run as the trace alone tells it. */
struct traced_run {
	uint64_t atoms;	  /* as in struct counted_run */
	bool closed;	  /* or else more atoms follow */
	uint64_t address; /* that closes it; NO_ADDRESS if another packet does */
};

/* How far a walk came. */
struct walked_run {
	uint64_t rest;	/* the atoms that the flow must take, of the last packet begun */
	size_t packets; /* that were begun */
	bool took_address;
};

/* Counts a run along the edges of the graph and, if it was all plain, enters it in `table`, unless
 * that is NULL. */
struct walked_run count_walk(struct counting *counting, struct traced_run run,
			     struct run_table *table);

/* After a lookup failed. True if that was for want of a region or of room on the stack, so that it
 * is worth another try. */
bool count_prepare_retry(struct counting *counting, struct traced_run run);

/* What changes from one lookup to the next, so that it can live in registers. */
struct run_cursor {
	struct run_table table;
	struct trace_stream *trace;
	uint32_t node;
	uint64_t origin;
	size_t top, bottom;
	struct counted_run *last;
};

INLINE struct run_cursor run_cursor_start(const struct counting *counting, bool return_stack)
{
	return (struct run_cursor){counting->graph->runs[return_stack],
				   counting->flow->walker.trace,
				   counting->node,
				   run_origin(graph_block(counting->graph, counting->node)->offset),
				   counting->calls.top,
				   counting->calls.bottom,
				   NULL};
}

INLINE void run_cursor_stop(const struct run_cursor *cursor, struct counting *counting,
			    bool return_stack)
{
	counting->node = cursor->node;
	if (cursor->last) {
		counting->last_edge = 0;
		counting->last_run = cursor->last;
	}
	if (return_stack) {
		counting->calls.top = cursor->top;
		counting->calls.bottom = cursor->bottom;
	}
}

INLINE bool finds_calls(const struct stack_effect *effect, const uint32_t *top)
{
	uint64_t differences = effect->found[0] ^ top[0];

	differences |= (uint64_t)effect->found[1] * (effect->found[1] ^ top[-1]);
	differences |= (uint64_t)effect->found[2] * (effect->found[2] ^ top[-2]);
	return !differences;
}

/* Writes all the calls that a run may push, since a loop over those that it does is mispredicted.
 */
INLINE void repeat_effect(struct counting *counting, struct run_cursor *cursor,
			  const struct stack_effect *effect)
{
	struct return_calls *calls = &counting->calls;
	const size_t kept = cursor->top - effect->pops;
	const ptrdiff_t lost = (ptrdiff_t)(cursor->top + effect->peak) - RETURN_STACK_SIZE;

	calls->bases[cursor->top + 1] = counting->base;
	counting->base = calls->bases[kept + 1];
	for (size_t i = 0; i < RUN_PUSH_LIMIT; i++)
		calls->bases[kept + 1 + i] = counting->base;
	memcpy(&calls->nodes[kept + 1], effect->pushed, sizeof effect->pushed);
	cursor->top = kept + effect->pushes;
	cursor->bottom = lost > (ptrdiff_t)cursor->bottom ? (size_t)lost : cursor->bottom;
	calls->nodes[cursor->bottom] = 0;
}

/* Counts a run if the table has it. It calls nothing, which leaves the loop all the registers.
 *
 * The region of the closing address is only a guess. But no run has an offset outside its view, so
 * finding one proves the guess right. */
INLINE bool repeat_run(struct counting *counting, struct run_cursor *cursor,
		       struct traced_run traced, bool return_stack)
{
	const struct region *region = trace_stream_guess_region(cursor->trace, traced.address);
	const uint64_t offset = traced.closed ? traced.address - region->code.start : 0;
	const uint32_t view = traced.closed ? region->view : RUN_IS_OPEN;
	const uint32_t *top = &counting->calls.nodes[cursor->top];
	uint32_t *slot =
		run_table_probe(&cursor->table, traced.atoms, traced.closed ? traced.address : 0,
				cursor->origin, return_stack ? *top : 0);
	struct counted_run *run;

	if (return_stack && UNLIKELY(cursor->top >= CALL_STACK_SLOTS))
		return false;
	for (;; slot++) {
		run = run_in_slot(&cursor->table, *slot, return_stack);
		if (LIKELY(run->first_node == cursor->node) && LIKELY(run->atoms == traced.atoms) &&
		    LIKELY(run->view == view) && LIKELY(!traced.closed || run->offset == offset) &&
		    LIKELY(!return_stack || finds_calls(&((struct run_entry *)run)->effect, top)))
			break;
		if (!run->first_node) {
			counting->free_slot = slot;
			return false;
		}
	}
	run->count += counting->weight;
	cursor->last = run;
	cursor->node = run->next_node;
	cursor->origin = traced.closed ? run_origin(offset) : *slot;
	if (return_stack)
		repeat_effect(counting, cursor, &((struct run_entry *)run)->effect);
	if (traced.closed)
		counting->base = traced.address - offset;
	return true;
}

#endif
