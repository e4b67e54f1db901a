/* The call records that take a thread from one stack to another. */
#ifndef DECODE_CALLSTACK_CALLS_H
#define DECODE_CALLSTACK_CALLS_H

#include "decode/callstack/call_tree.h"

/* Where and when a thread is. */
struct thread_position {
	int32_t pid, tid, cpu, session; /* -1 if absent */
	uint32_t unit;
	uint64_t chunk;
	uint64_t insns, cycles;
	uint64_t time; /* 0 if absent */
	enum interpolation interpolation;
	bool has_cycles;
};

struct stack_change {
	uint32_t from, to; /* either node may be NO_ID, the empty stack */
	bool saw_exits;	   /* the frames that it leaves were seen to end */
	bool saw_entry;	   /* the new leaf was seen to be entered */
};

void calls_write(const struct stack_output *output, const struct call_tree *tree,
		 struct stack_change change, const struct thread_position *position);

#endif
