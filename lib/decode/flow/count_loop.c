#include "decode/count/counters.h"
#include "decode/flow/counting.h"

/* With more timing packets than one in this many bytes, too many runs are cut by them. */
enum { BYTES_PER_TIMING_PACKET = 64 };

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
