/* Keeps a call stack for each traced thread, and counts or lists what runs in it.
 *
 * A thread takes its stack from one unit and chunk to the next, so the work is divided by step and
 * not by chunk:
 *
 *   order.h      puts all units' bytes in order of time;
 *   event_log.h  lets all the decoder's threads follow those bytes, and keeps what they find in
 * order; stack_sink.c and branch_runs.c apply that, on one thread, to the shadow stacks (shadow.h);
 *   call_tree.h  has a node for each stack, with its counts. */
#ifndef DECODE_CALLSTACK_STACKS_H
#define DECODE_CALLSTACK_STACKS_H

#include "decode/callstack/functions.h"
#include "decode/element.h"
#include "maps/maps.h"
#include "record/weight.h"

enum {
	/* Callers shown; the deeper ones become one unknown frame. */
	STACK_DEPTH_LIMIT = 2048,
	/* Frames kept for a thread; past it the oldest are forgotten. */
	STACK_FRAME_LIMIT = 1 << 18,
	/* Counters held before they are written out: a little short of where their table doubles.
	 */
	STACK_TREE_LIMIT = 1000000,
};

enum stack_records {
	STACK_COUNTS, /* stack records */
	STACK_RANGES, /* those, with tail callers kept, and the ranges and branches of each */
	STACK_CALLS,  /* call records */
};

struct stack_output {
	enum stack_records records;
	struct writer *writer;
	void *self;
	/* Writes the image's record if this is its first use. */
	uint32_t (*image_id)(void *self, struct image *image);
	enum weight weight;
	bool keep_tail_callers;
	/* Unless zeroed, it gets the selected ranges, contexts, exceptions and gaps, in their place
	 * among the call records. */
	struct sink listing;
};

struct stacks;

/* Both arguments are copied. */
struct stacks *stacks_new(const struct shared_finder *finder, const struct stack_output *output);
void stacks_free(struct stacks *stacks); /* accepts NULL */

/* For one thread, which has each traced thread's elements in order of time. */
struct sink stacks_sink(struct stacks *stacks);

static inline bool stacks_want_element(enum element_kind kind)
{
	return kind == ELEMENT_RANGE || kind == ELEMENT_TARGET || kind == ELEMENT_CONTEXT ||
	       kind == ELEMENT_EXCEPTION || kind == ELEMENT_TRACE_ON || kind == ELEMENT_GAP ||
	       kind == ELEMENT_SELECTION;
}

/* Or else runs of branches will do (branch_runs.h). */
bool stacks_want_every_range(const struct stacks *stacks);

/* Tells of a gap that no trace stream reports. Any waiting thread may have run in lost trace. */
void stacks_gap(struct stacks *stacks, enum gap_reason reason);
/* A task record says that a thread or a process began, before the trace of either shows it. */
void stacks_fork(struct stacks *stacks, int32_t parent_tid, int32_t tid, bool new_process);
/* All the trace of a thread that has exited has been given. */
void stacks_forget_thread(struct stacks *stacks, int32_t tid);
/* Frees the places that forgotten threads had in the tables. */
void stacks_compact_threads(struct stacks *stacks);

/* Writes what has been counted, but for what back-patching may still move. */
void stacks_write_window(struct stacks *stacks);
/* Writes what is still held, once every trace stream is closed. */
void stacks_finish(struct stacks *stacks);

/* The instructions that threads which ran on several units have run since they turned up where
 * their stacks could not lead. That is what trace out of order does. */
uint64_t stacks_stranded_instructions(const struct stacks *stacks);

#endif
