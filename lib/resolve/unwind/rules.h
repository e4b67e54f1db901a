/* Applies a row of call frame information to the registers of a frame. libdw would do so itself
 * only inside a Dwfl, which needs a set of modules for each process, and knows nothing of time. */
#ifndef RESOLVE_UNWIND_RULES_H
#define RESOLVE_UNWIND_RULES_H

#include "record/user_regs.h"

#include <elfutils/libdw.h>

/* The part of the stack that was copied with the sample. */
struct stack_copy {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
};

bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word);

enum unwind_step {
	UNWIND_CALLER,	    /* its PC is a return address */
	UNWIND_INTERRUPTED, /* by a signal: its PC is the next instruction to run */
	UNWIND_OUTERMOST,
	UNWIND_FAILED,
};

enum unwind_step rules_apply(Dwarf_Frame *rules, const struct stack_copy *stack,
			     const struct user_regs *frame, struct user_regs *caller);

/* True if the return address is still in the link register. */
bool rules_keep_link_register(Dwarf_Frame *rules);

#endif
