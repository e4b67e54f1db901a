#include "decode/count/counters.h"
#include "decode/flow/counting.h"

/* With more timing packets than one in this many bytes, too many runs are cut by them. */
enum { BYTES_PER_TIMING_PACKET = 64 };

/* False if it does not fit. */
static bool find_effect(struct counting *counting, const struct run_start *start,
			struct stack_effect *effect)
{
	const struct stack_use *use = &counting->stack_use;
	uint64_t base = start->base;

	if (-use->lowest > RUN_POP_LIMIT || use->depth - use->lowest > RUN_PUSH_LIMIT ||
	    use->highest > RUN_PEAK_LIMIT || use->returns_beyond_view)
		return false;
	*effect = (struct stack_effect){.pops = (uint8_t)-use->lowest,
					.pushes = (uint8_t)(use->depth - use->lowest),
					.peak = (uint8_t)use->highest};
	for (uint32_t i = 0; i < effect->pops; i++) {
		struct region *region =
			trace_stream_region(counting->flow->walker.trace, start->tops[i]);

		if (!region->view)
			return false;
		effect->popped[i] = place_in(region, start->tops[i]);
		base = region->code.start;
	}
	for (uint32_t i = 0; i < effect->pushes; i++)
		effect->pushed[i] = (uint32_t)(return_stack_below(&counting->flow->returns,
								  effect->pushes - 1 - i) -
					       base);
	return true;
}

void enter_run(struct counting *counting, struct counted_run *slot, struct run_key key,
	       const struct run_start *start, uint32_t next_node)
{
	struct counted_run run = {key, start->node, next_node, 0, counting->last_edge};
	struct stack_effect effect;

	if (!counting->return_stack)
		counting->wasted += run_table_replace(counting->graph, slot, &run, NULL);
	else
		counting->wasted += !find_effect(counting, start, &effect) ||
				    run_table_replace(counting->graph, slot, &run, &effect);
}

/* For simpleperf a direct branch goes to the next range, which may be an exception's handler. So
 * the last one is left to the follower, whose sink will see what comes next. */
static void give_back_branch(struct loop *loop, uint32_t last_edge)
{
	struct walker *walker = &loop->flow->walker;
	const struct block *block = graph_block(walker->graph, last_edge);
	struct edge *edge = &walker->graph->edges[last_edge];

	if (!(last_edge & 1) || edge->next < FIRST_NODE || block->ending != A64_BRANCH)
		return;
	edge->count--;
	if (edge->next & EDGE_PUSHES)
		return_stack_pop(&loop->flow->returns);
	walker->address +=
		(uint64_t)block->offset - graph_block(walker->graph, walker->node)->offset;
	walker->node = last_edge - 1;
	loop->atoms = loop->atoms << 1 | 1;
}

void count_loop(struct loop *loop)
{
	struct walker *walker = &loop->flow->walker;
	struct trace_stream *trace = walker->trace;
	struct graph *graph = walker->graph;
	struct counting counting = {loop->flow, graph, !trace->muted,
				    .return_stack = walker->style.return_stack};
	struct place first = region_place(&walker->region, walker->address);
	const uint8_t *start = loop->at;

	(graph->timing_is_dense ? count_dense : count_sparse)(&counting, loop);
	if (loop->at - start >= BYTES_PER_TIMING_PACKET)
		graph->timing_is_dense = counting.timing_packets * BYTES_PER_TIMING_PACKET >
					 (size_t)(loop->at - start);
	if (counting.last_edge && trace->muted) {
		trace->skipped = true;
	} else if (counting.last_edge && graph->like_simpleperf) {
		counters_end_branch(trace->sink_state, trace->skipped ? NULL : &first);
		give_back_branch(loop, counting.last_edge);
	}
}
