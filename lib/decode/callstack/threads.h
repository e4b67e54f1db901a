/* The state that stacks.c, stack_sink.c and branch_runs.c share. */
#ifndef DECODE_CALLSTACK_THREADS_H
#define DECODE_CALLSTACK_THREADS_H

#include "base/number.h"
#include "decode/callstack/calls.h"
#include "decode/callstack/forks.h"

struct traced_thread {
	struct shadow shadow; /* first, so that a shadow leads to its thread */
	struct thread_position position;
	struct stack_stream *trace; /* where it is running, or NULL */
	uint64_t losses;	    /* how many there had been when it was last seen */
	uint64_t restarted_at;	    /* its instructions at the shadow's first restart */
	bool migrated;
};

/* One trace stream's side of the stacks. */
struct stack_stream {
	struct traced_thread *thread; /* `nobody` until it has run something */
	struct stacks *stacks;
	bool awaits_target;
	bool selected;
	struct context context;
	struct thread_position position;
	void *listing; /* the state of the output's, or NULL */
};

struct stacks {
	struct shadow_shared shared;
	struct stack_output output;
	struct table threads;
	struct traced_thread nobody; /* holds no code, so that every range takes the slow path */
	struct forks forks;
	uint64_t losses;
	uint64_t stranded_insns; /* of the threads that are forgotten */
	uint32_t first_id;
	uint32_t tree_number; /* from 1 */
	size_t write_at;      /* the size of tree that is written out */
};

/* Finds or adds the thread that runs in the trace stream's context. */
struct traced_thread *stacks_thread(const struct stack_stream *trace);

/* Keeps memory flat: the counts go out, and only the stacks that threads are in stay. */
void stacks_start_new_tree(struct stacks *stacks);

static inline void stacks_limit_tree(struct stacks *stacks)
{
	if (UNLIKELY(call_tree_size(&stacks->shared.tree) >= stacks->write_at))
		stacks_start_new_tree(stacks);
}

/* Instructions are about to run at a place. Returns the shadow that they count in. */
struct shadow *stack_stream_arrive(struct stack_stream *trace, const struct place *place);
/* The branch in the shadow's `last` went to a place that a map holds. */
void stack_stream_branch(struct stack_stream *trace, const struct place *target);

#endif
