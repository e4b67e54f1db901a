/* The hot loop for call stacks. It sums the instructions that stay within a function, and logs only
 * the branches that may change the stack (callstack/log_writer.h). Which those are is worked out
 * once for each edge of the graph and kept as a step, so that a direct call costs no more than any
 * other atom: every atom writes a word of the log, and only a logged one moves past it. */
#include "decode/callstack/log_writer.h"
#include "decode/flow/loop_cursor.h"

enum {
	ATOMS_IN_BYTE_LIMIT = 24,
	/* An atom may log a bias, which is two words, and a branch. */
	WORDS_FOR_BYTE = 3 * ATOMS_IN_BYTE_LIMIT + 1,
	STEP_INSTRUCTION_LIMIT = (1 << (32 - LOG_BRANCH_BITS)) - 1,
	TAG_LIMIT = (1 << LOG_BRANCH_BITS) - 1,
	/* A link's `count` is its tag, or this; or 0 until that is worked out. */
	LINK_NOT_LOGGED = 1,
};

struct call_cursor {
	struct loop_cursor cursor;
	const struct call_step *steps;
	uint64_t *log, *log_limit; /* a byte may be begun while `log` is below the limit */
	uint64_t insns;
};

static struct place place_of(const struct graph *graph, uint32_t node, uint64_t base)
{
	const struct block *block = graph_block(graph, node);
	const struct code_view *view = graph_view_at(graph, block->view);

	return (struct place){base + block->offset, view->key.image,
			      view->key.offset + block->offset};
}

static bool stays_in_function(struct functions *functions, const struct place *from,
			      const struct place *to)
{
	const struct function *function = functions_at(functions, from->image, from->offset);

	if (function->bounds.size)
		return function_holds(function, to->image, to->offset);
	return to->image == from->image &&
	       !functions_at(functions, to->image, to->offset)->bounds.size;
}

/* Returns the tag of the way from one node to another, or 0 if it leaves the stack as it is. */
static uint32_t define_branch(struct log_writer *writer, const struct graph *graph, uint32_t source,
			      uint32_t target, bool taken)
{
	const struct block *block = graph_block(graph, source);
	enum branch_kind kind = block->ending == A64_BRANCH ? block->branch : BRANCH_UNKNOWN;
	struct place from = place_of(graph, source, 0);
	struct place to = place_of(graph, target, 0);
	bool may_stay = !taken || !branch_is_indirect(kind)
				? kind != BRANCH_CALL
				: kind == BRANCH_INDIRECT_JUMP &&
					  functions_at(&writer->functions, from.image, from.offset)
						  ->bounds.size;
	struct logged_branch branch = {from.image, to.image,
				       from.offset + 4 * ((uint64_t)block->insns - 1), to.offset,
				       kind};

	if (may_stay && stays_in_function(&writer->functions, &from, &to))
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

static __attribute__((noinline)) void learn_step(struct log_writer *writer, struct graph *graph,
						 uint32_t edge)
{
	uint32_t insns = graph_block(graph, edge)->insns;
	struct call_step step = {.next = EDGE_BLOCKED};

	if (graph->edges[edge].next == EDGE_UNKNOWN)
		graph_follow(graph, edge);
	cover_graph(writer, graph);
	if (insns <= STEP_INSTRUCTION_LIMIT && writer->next_tag < TAG_LIMIT)
		step = (struct call_step){graph->edges[edge].next, insns & STEP_INSTRUCTION_LIMIT,
					  0};
	if (step.next >= FIRST_NODE)
		step.tag = define_branch(writer, graph, edge, step.next, edge & 1) & TAG_LIMIT;
	writer->steps.items[edge] = step;
}

static __attribute__((noinline)) const struct link *
learn_link(struct log_writer *writer, struct graph *graph, uint32_t source, uint64_t target)
{
	struct link *link = links_probe(&graph->links, source, target);

	/* The count loop adds links too, where it follows what is not selected. */
	if (!link->target)
		link = graph_add_link(graph, source, target);
	uint32_t tag = define_branch(writer, graph, source, link->node, true);

	link->count = tag ? tag : LINK_NOT_LOGGED;
	cover_graph(writer, graph);
	return link;
}

/* Takes up the writer's place in the log, with room for a byte's atoms. */
INLINE void resume_log(struct call_cursor *loop, struct log_writer *writer)
{
	if (writer->end - writer->at <= WORDS_FOR_BYTE)
		log_writer_next_block(writer);
	loop->steps = writer->steps.items;
	loop->log = writer->at;
	loop->log_limit = writer->end - WORDS_FOR_BYTE;
}

/* Takes the indirect branch that the next atom stands for, if its target is at hand. */
INLINE bool take_indirect(struct flow *flow, struct log_writer *writer, struct call_cursor *loop,
			  struct call_step step, bool return_stack)
{
	struct loop_cursor *cursor = &loop->cursor;
	struct graph *graph = flow->walker.graph;
	const struct region *region;
	const struct link *link;
	uint64_t target;
	uint32_t offset;

	if (UNLIKELY(writer->next_tag >= TAG_LIMIT) ||
	    !(region = take_target(flow, cursor, return_stack, &offset)))
		return false;
	target = (uint64_t)region->view << 32 | offset;
	link = links_probe(&graph->links, cursor->node, target);
	if (UNLIKELY(!link->count)) {
		writer->at = loop->log;
		link = learn_link(writer, graph, cursor->node, target);
		resume_log(loop, writer);
	}
	if (return_stack && step.next == EDGE_INDIRECT_CALL)
		return_stack_push(&flow->returns, address_after(graph, cursor));
	loop->log[0] = log_word(LOG_BIAS, 1);
	loop->log[1] = region->code.start - region->code.offset;
	loop->log += region->code.start != cursor->base ? 2 : 0;
	loop->insns += step.insns;
	*loop->log = log_word(link->count, loop->insns);
	loop->log += link->count != LINK_NOT_LOGGED;
	cursor->node = link->node;
	cursor->base = region->code.start;
	cursor->atoms >>= 1;
	return true;
}

/* False if it stopped at an atom that the flow must take. */
INLINE bool take_atoms(struct flow *flow, struct log_writer *writer, struct call_cursor *loop,
		       bool return_stack)
{
	struct loop_cursor *cursor = &loop->cursor;

	do {
		uint32_t edge = cursor->node + (cursor->atoms & 1);
		struct call_step step = loop->steps[edge];

		if (LIKELY(step.next >= FIRST_NODE)) {
			if (return_stack && step.next & EDGE_PUSHES) {
				return_stack_push(&flow->returns,
						  address_after(flow->walker.graph, cursor));
				step.next -= EDGE_PUSHES;
			}
			loop->insns += step.insns;
			*loop->log = log_word(step.tag, loop->insns);
			loop->log += step.tag != 0;
			cursor->node = step.next;
			cursor->atoms >>= 1;
		} else if (UNLIKELY(step.next == EDGE_UNKNOWN)) {
			writer->at = loop->log;
			learn_step(writer, flow->walker.graph, edge);
			resume_log(loop, writer);
		} else if (step.next == EDGE_BLOCKED ||
			   !take_indirect(flow, writer, loop, step, return_stack)) {
			return false;
		}
	} while (cursor->atoms != NO_ATOMS);
	return true;
}

INLINE void run(struct loop *outer, struct log_writer *writer, bool return_stack)
{
	struct flow *flow = outer->flow;
	struct call_cursor loop = {.cursor = loop_cursor_start(outer)};
	struct loop_cursor *cursor = &loop.cursor;

	resume_log(&loop, writer);
	while (cursor->at < cursor->end) {
		if (UNLIKELY(loop.log >= loop.log_limit)) {
			writer->at = loop.log;
			resume_log(&loop, writer);
		}
		if (LIKELY(*cursor->at >= FIRST_ATOM_HEADER)) {
			cursor->atoms = packet_atoms[*cursor->at++ - FIRST_ATOM_HEADER];
			if (!take_atoms(flow, writer, &loop, return_stack))
				break;
		} else if (!take_aside(flow->walker.graph, cursor)) {
			break;
		}
	}
	struct run_end end = {place_of(flow->walker.graph, cursor->node, cursor->base), loop.insns};

	writer->at = loop.log;
	log_writer_add(writer, LOG_RUN_END, &end, sizeof end);
	flow->walker.trace->stats->instructions += loop.insns;
	loop_cursor_stop(cursor, outer);
}

void call_loop(struct loop *loop)
{
	const struct walker *walker = &loop->flow->walker;
	struct log_writer *writer = walker->trace->sink->branch_log;
	struct place start = place_of(walker->graph, walker->node, walker->region.code.start);

	cover_graph(writer, walker->graph);
	log_writer_choose_stream(writer, walker->trace->sink_state);
	log_writer_add(writer, LOG_RUN, &start, sizeof start);
	if (walker->style.return_stack)
		run(loop, writer, true);
	else
		run(loop, writer, false);
}
