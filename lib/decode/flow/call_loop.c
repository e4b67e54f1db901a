#include "arm/registers.h"
#include "decode/flow/call_steps.h"

/* A shorter run says little about the trace. */
enum { TELLING_RUN_SIZE = 64 };

static struct place place_of(const struct graph *graph, uint32_t node, uint64_t base)
{
	const struct block *block = graph_block(graph, node);
	const struct code_view *view = graph_view_at(graph, block->view);

	return (struct place){base + block->offset, view->key.image,
			      view->key.offset + block->offset};
}

static bool keeps_stack(struct functions *functions, enum branch_kind kind,
			const struct place *from, const struct place *to)
{
	const struct function *function = functions_at(functions, from->image, from->offset);

	if (branch_links(kind) || kind == BRANCH_RETURN || kind == BRANCH_EXCEPTION_RETURN)
		return false;
	if (function->bounds.size)
		return function_holds(function, to->image, to->offset);
	return kind != BRANCH_INDIRECT_JUMP &&
	       !functions_at(functions, to->image, to->offset)->bounds.size;
}

/* Returns the tag of the way from one node to another, or 0 if it leaves the stack as it is. */
static uint32_t define_branch(struct log_writer *writer, const struct graph *graph, uint32_t source,
			      uint32_t target)
{
	const struct block *block = graph_block(graph, source);
	enum branch_kind kind = block->ending == A64_BRANCH ? block->branch : BRANCH_UNKNOWN;
	struct place from = place_of(graph, source, 0);
	struct place to = place_of(graph, target, 0);
	struct logged_branch branch = {from.image, to.image,
				       from.offset + 4 * ((uint64_t)block->insns - 1), to.offset,
				       kind};

	if (keeps_stack(&writer->functions, kind, &from, &to))
		return 0;
	log_writer_add(writer, LOG_DEFINE, &branch, sizeof branch);
	return writer->next_tag++;
}

/* Gives every edge of the graph a step. */
static void cover_graph(struct log_writer *writer, const struct graph *graph)
{
	while (writer->steps.count < 2 * graph->block_count)
		VEC_PUSH(&writer->steps, (struct call_step){.next = EDGE_UNKNOWN});
}

struct call_step call_steps_learn(struct log_writer *writer, struct graph *graph, uint32_t edge)
{
	uint32_t insns = graph_block(graph, edge)->insns;
	struct call_step step = {.next = EDGE_BLOCKED};

	if (graph->edges[edge].next == EDGE_UNKNOWN)
		graph_follow(graph, edge);
	cover_graph(writer, graph);
	if (insns <= STEP_INSTRUCTION_LIMIT && writer->next_tag < TAG_LIMIT)
		step = (struct call_step){graph->edges[edge].next, insns};
	if (step.next >= FIRST_NODE)
		step.tag_and_insns |= define_branch(writer, graph, edge, step.next)
				      << STEP_INSTRUCTION_BITS;
	return writer->steps.items[edge] = step;
}

const struct link *call_steps_learn_link(struct log_writer *writer, struct graph *graph,
					 uint32_t source, uint64_t target)
{
	struct link *link = links_probe(&graph->links, source, target);

	/* The count loop adds links too, where it follows what is not selected. */
	if (!link->target)
		link = graph_add_link(graph, source, target);
	uint32_t tag = define_branch(writer, graph, source, link->node);

	link->count = tag ? tag : LINK_NOT_LOGGED;
	cover_graph(writer, graph);
	return link;
}

static struct place place_of_walker(const struct walker *walker)
{
	return place_of(walker->graph, walker->node,
			walker->address - graph_block(walker->graph, walker->node)->offset);
}

void call_loop(struct loop *loop)
{
	const struct walker *walker = &loop->flow->walker;
	struct log_writer *writer = walker->trace->sink->branch_log;
	struct call_run run = {.flow = loop->flow, .writer = writer};
	struct place first = place_of_walker(walker);
	const uint8_t *start = loop->at;
	bool dense = writer->timestamps_are_dense || walker->trace->unit.configr & TRCCONFIGR_CCI;

	cover_graph(writer, walker->graph);
	log_writer_choose_stream(writer, walker->trace->sink_state);
	log_writer_add(writer, LOG_RUN, &first, sizeof first);
	resume_log(&run);
	(dense && loop->end - loop->at >= BATCH_MARGIN ? call_dense : call_sparse)(&run, loop);
	writer->at = run.at;
	struct run_end end = {place_of_walker(walker), run.insns};

	log_writer_add(writer, LOG_RUN_END, &end, sizeof end);
	walker->trace->stats->instructions += run.insns;
	if (loop->at - start >= TELLING_RUN_SIZE)
		writer->timestamps_are_dense = loop->took_timestamp;
}
