/* What the two halves of call_loop() share: one reads the bytes of trace with few timestamps, and
 * the other goes through batches of packets.
 *
 * Both sum the instructions that stay within a function, and log only the branches that may change
 * the stack (callstack/log_writer.h). Which those are is worked out once for each edge of the graph
 * and kept as a step, so that a direct call costs no more than any other atom: every atom writes a
 * word of the log, and only a logged one moves past it. */
#ifndef DECODE_FLOW_CALL_STEPS_H
#define DECODE_FLOW_CALL_STEPS_H

#include "decode/callstack/log_writer.h"
#include "decode/flow/batch_walk.h"

enum {
	/* An atom may log a bias, which is two words, and a branch. */
	WORDS_FOR_WALK = 3 * WALK_LENGTH + 1,
	STEP_INSTRUCTION_BITS = 32 - LOG_BRANCH_BITS,
	STEP_INSTRUCTION_LIMIT = (1 << STEP_INSTRUCTION_BITS) - 1,
	TAG_LIMIT = (1 << LOG_BRANCH_BITS) - 1,
	/* A link's `count` is its tag, or this; or 0 until that is worked out. */
	LINK_NOT_LOGGED = 1,
};

/* A run of branches that is being logged. A loop keeps a local copy, which can live in registers.
 */
struct call_run {
	struct flow *flow;
	struct log_writer *writer;
	const struct call_step *steps;
	uint64_t *at, *limit; /* in the log; WALK_LENGTH atoms fit if `at` is below the limit */
	uint64_t insns;
};

void call_sparse(struct call_run *run, struct loop *loop);
void call_dense(struct call_run *run, struct loop *loop);

/* These two may write to the log, and move the graph and the steps. */
struct call_step call_steps_learn(struct log_writer *writer, struct graph *graph, uint32_t edge);
const struct link *call_steps_learn_link(struct log_writer *writer, struct graph *graph,
					 uint32_t source, uint64_t target);

/* Takes up the writer's place in the log. */
INLINE void resume_log(struct call_run *run)
{
	struct log_writer *writer = run->writer;

	if (writer->end - writer->at <= WORDS_FOR_WALK)
		log_writer_next_block(writer);
	run->steps = writer->steps.items;
	run->at = writer->at;
	run->limit = writer->end - WORDS_FOR_WALK;
}

INLINE void make_log_room(struct call_run *run)
{
	if (LIKELY(run->at < run->limit))
		return;
	run->writer->at = run->at;
	resume_log(run);
}

INLINE struct call_step learn_step(struct call_run *run, uint32_t edge)
{
	struct call_step step;

	run->writer->at = run->at;
	step = call_steps_learn(run->writer, run->flow->walker.graph, edge);
	resume_log(run);
	return step;
}

INLINE void push_return_address(struct flow *flow, uint32_t node, uint64_t base)
{
	const struct block *block = graph_block(flow->walker.graph, node);

	return_stack_push(&flow->returns, base + block_end(block));
}

/* Goes along a step that leads to a node. */
INLINE void log_direct(struct call_run *run, struct call_step step, uint32_t *node, uint64_t base,
		       bool return_stack)
{
	if (return_stack && step.next & EDGE_PUSHES) {
		push_return_address(run->flow, *node, base);
		step.next -= EDGE_PUSHES;
	}
	run->insns += step.tag_and_insns & STEP_INSTRUCTION_LIMIT;
	*run->at = log_word(step.tag_and_insns >> STEP_INSTRUCTION_BITS, run->insns);
	run->at += step.tag_and_insns > STEP_INSTRUCTION_LIMIT;
	*node = step.next;
}

INLINE bool can_log_indirect(const struct call_run *run, struct call_step step)
{
	return step.next != EDGE_BLOCKED && run->writer->next_tag < TAG_LIMIT;
}

/* Takes an indirect branch to an offset in a region. */
INLINE void log_indirect(struct call_run *run, struct call_step step, const struct region *region,
			 uint32_t offset, uint32_t *node, uint64_t *base)
{
	struct graph *graph = run->flow->walker.graph;
	uint64_t target = (uint64_t)region->view << 32 | offset;
	const struct link *link = links_probe(&graph->links, *node, target);

	if (UNLIKELY(!link->count)) {
		run->writer->at = run->at;
		link = call_steps_learn_link(run->writer, graph, *node, target);
		resume_log(run);
	}
	if (step.next == EDGE_INDIRECT_CALL)
		push_return_address(run->flow, *node, *base);
	run->at[0] = log_word(LOG_BIAS, 1);
	run->at[1] = region->code.start - region->code.offset;
	run->at += region->code.start != *base ? 2 : 0;
	run->insns += step.tag_and_insns & STEP_INSTRUCTION_LIMIT;
	*run->at = log_word(link->count, run->insns);
	run->at += link->count != LINK_NOT_LOGGED;
	*node = link->node;
	*base = region->code.start;
}

#endif
