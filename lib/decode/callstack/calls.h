/* The call records that take a thread from one stack to another. */
#ifndef DECODE_CALLSTACK_CALLS_H
#define DECODE_CALLSTACK_CALLS_H

#include "decode/callstack/call_tree.h"

/* Where and when a thread is. */
struct thread_position {
	int32_t pid, tid, cpu, session; /* -1 if absent */
	uint32_t unit;
	uint64_t chunk;
	uint64_t insns;
	uint64_t time; /* 0 if absent */
};

/* Either node may be NO_ID, the empty stack. */
void calls_write(const struct stack_output *output, const struct call_tree *tree, uint32_t from,
		 uint32_t to, const struct thread_position *moment);

#endif
