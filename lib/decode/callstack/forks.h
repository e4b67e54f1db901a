/* Gives a forked child the stack that its parent had.
 *
 * A child's first instruction is the one after its parent's system call, but the trace does not say
 * which system calls are forks, and the parent may have run on before the child starts. So a thread
 * that task records name as a parent keeps its stack at each system call, by the call's address,
 * until a child turns up at that address. If stacks of several forks wait there, children take them
 * in the order of their task records. Where that is in doubt, the child's root stays unknown. */
#ifndef DECODE_CALLSTACK_FORKS_H
#define DECODE_CALLSTACK_FORKS_H

#include "decode/callstack/shadow.h"

struct forks {
	struct table tasks; /* by tid */
};

struct forks forks_new(void);
void forks_free(struct forks *forks);

/* In the order in which the parent made them. A new thread gets no stack, but takes its turn. */
void forks_announce(struct forks *forks, int32_t parent_tid, int32_t tid, bool new_process);
/* The shadow has just taken the exception. */
void forks_note_system_call(struct forks *forks, int32_t tid, const struct shadow *shadow);
/* A thread that was not running turns up in user space. Changes its shadow if it is a new child. */
void forks_inherit(struct forks *forks, int32_t tid, uint64_t address, struct shadow *shadow);

/* Some of its system calls may have been lost. */
void forks_lose_parent(struct forks *forks, int32_t tid);
/* It has exited, so it will not turn up. */
void forks_forget_thread(struct forks *forks, int32_t tid);
/* Frees what is kept for tasks with no child that is still to turn up. */
void forks_drop_finished(struct forks *forks);

/* As shadow_change_tree(). */
void forks_change_tree(struct forks *forks, struct call_tree *tree, const struct call_tree *old,
		       uint32_t *copies);

#endif
