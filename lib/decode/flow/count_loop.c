#include "decode/count/counters.h"
#include "decode/flow/counting.h"

/* With more timing packets than one in this many bytes, too many runs are cut by them. A few in a
 * row, as around a synchronisation point, do not show that. */
enum { BYTES_PER_TIMING_PACKET = 64, DENSE_SCORE = 8 * BYTES_PER_TIMING_PACKET };

static void count_in_style(struct counting *counting, struct loop *loop)
{
	struct graph *graph = counting->graph;
	const uint8_t *start = loop->at;
	uint64_t score;

	(graph->timing_score > DENSE_SCORE ? count_dense : count_sparse)(counting, loop);
	score = graph->timing_score + BYTES_PER_TIMING_PACKET * counting->timing_packets;
	score -= min_u64(score, (size_t)(loop->at - start));
	graph->timing_score = (uint32_t)min_u64(score, 2 * (uint64_t)DENSE_SCORE);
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
	struct place first = region_place(&walker->region, walker->address);
	struct counting counting; /* not zeroed: the calls are large */

	counting.flow = loop->flow;
	counting.graph = graph;
	counting.weight = !trace->muted;
	counting.return_stack = walker->style.return_stack;
	counting.base = walker->region.code.start;
	counting.node = walker->node;
	counting.last_edge = 0;
	counting.last_run = NULL;
	counting.timing_packets = 0;
	counting.calls.top = counting.calls.bottom = 0;
	if (counting.return_stack)
		return_calls_load(&counting.calls, &loop->flow->returns);
	count_in_style(&counting, loop);
	if (counting.return_stack)
		return_calls_store(&counting.calls, graph, &loop->flow->returns);
	if (!counting.last_edge && !counting.last_run)
		return;
	if (trace->muted) {
		trace->skipped = true;
	} else if (graph->like_simpleperf) {
		counters_end_branch(trace->sink_state, trace->skipped ? NULL : &first);
		give_back_branch(loop, counting.last_run ? run_last_edge(graph, counting.last_run,
									 counting.return_stack)
							 : counting.last_edge);
	}
}
