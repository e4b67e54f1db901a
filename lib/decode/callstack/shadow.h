/* One thread's shadow stack: what each change of control does to its frames.
 *
 * Trace has no stack pointer, so the stack is rebuilt from the branches. A frame holds its
 * function, the address that it returns to, and its node in the call tree, where its instructions
 * are counted.
 *
 * - A call pushes a frame, and a return to the top frame's return address pops it.
 * - Any other branch that leaves the function is a tail call: the top frame changes its function.
 * - A return or an indirect jump to somewhere else is a C++ exception or a longjmp, if a frame
 * further down fits the target (unwind.h). If several fit, the stack is ambiguous until later
 * returns choose one (backpatch.h). If none does, the thread has switched stacks.
 * - An exception pushes a frame that returns to the interrupted instruction. The handler runs in it
 * if it is traced.
 * - Where the trace stops showing a thread (in the kernel, behind an address filter, in code that
 * we lack), the top frames are untraced. They are popped when it turns up at one's return address.
 * - Where nothing fits, and after lost trace, the stack starts again from a base frame, whose node
 *   hangs from the unknown root. A base that returns is replaced by a base for its caller.
 *
 * shadow.c decides which of these applies, and frames.c carries it out. */
#ifndef DECODE_CALLSTACK_SHADOW_H
#define DECODE_CALLSTACK_SHADOW_H

#include "decode/callstack/backpatch.h"

enum frame_kind {
	FRAME_CALL,
	FRAME_INTERRUPT, /* an exception or a signal */
	FRAME_BASE,	 /* nothing is known of how it was entered, or of where it returns to */
};

/* A frame is untraced, with no function, while control is somewhere that the trace does not show.
 * It then waits for the thread to turn up at its return address. */
struct shadow_frame {
	const struct function *function;
	uint64_t return_address;
	uint64_t site;	/* of the call or the interrupted instruction, in the caller's image */
	uint64_t calls; /* a Bloom filter of the return addresses of the calls made from it */
	uint32_t node;	/* if untraced, the caller's */
	uint8_t kind;
	uint8_t level;	    /* the caller's exception level */
	bool finished;	    /* a handler that returned, into the stub that ends a signal */
	bool ambiguous : 1; /* a base that is one of the frames in the shadow's `ambiguity` */
	bool binding : 1; /* the dynamic linker, which like a stub gives its frame to its target */
};

typedef VEC(struct shadow_frame) frame_list;

/* After a longjmp that several frames could have taken: the frames as they were, and how many would
 * remain in each case. Later returns rule cases out. */
struct ambiguous_unwind {
	frame_list frames;
	VEC(size_t) cases; /* the deepest first */
	struct backpatch backpatch;
};

enum shadow_state {
	SHADOW_RUNNING,
	SHADOW_AT_VECTOR, /* it took an exception, and the trace has not stopped since */
	SHADOW_IN_KERNEL, /* it comes back where it was, or in a signal handler */
	SHADOW_AWAY,	  /* it may come back anywhere */
};

struct shadow;

/* What the shadow stacks of a stream share. */
struct shadow_shared {
	struct functions functions;
	struct call_tree tree;
	bool keep_tail_callers;
	/* Optional: told before a thread's `node` changes. */
	void (*moved)(void *self, struct shadow *shadow, uint32_t to);
	void *self;
};

struct shadow {
	/* While it runs: code that needs no look at the frames. Otherwise `size` is 0. */
	struct image *image;
	uint64_t start, size;

	uint64_t insns, weight;
	uint64_t next, next_offset; /* the address that it has reached, and its file offset */
	struct place last;	    /* its last instruction, without the address */
	enum branch_kind branch;    /* what that was */
	uint32_t node;		    /* where its instructions count, or NO_ID */

	uint64_t settled_insns, settled_weight; /* already counted in the tree */
	uint64_t entered_at;			/* `insns` when it last entered a function */
	uint64_t unmatched_return; /* `insns` at the last return that matched no call */
	enum shadow_state state;
	uint8_t level;
	bool unselected; /* it is followed, but not counted: `node` is NO_ID */
	/* Of the change in progress, for `moved`: frames were dropped that were not seen to end,
	 * and the top frame's function was entered at its start. */
	bool lost_frames, entered;
	uint64_t restarts; /* times that it turned up where its frames could not lead */
	frame_list frames;
	struct ambiguous_unwind ambiguity;
	struct shadow_shared *shared;
};

struct shadow_shared shadow_shared_new(const struct shared_finder *finder);
void shadow_shared_free(struct shadow_shared *shared);

struct shadow shadow_new(struct shadow_shared *shared);
void shadow_free(struct shadow *shadow);

static inline bool shadow_holds(const struct shadow *shadow, const struct place *place)
{
	return place->image == shadow->image && place->offset - shadow->start < shadow->size;
}

/* A range starts at a place that the shadow does not hold. */
void shadow_arrive(struct shadow *shadow, const struct place *place, uint8_t level);
/* The branch in `last` was taken. `target` is NULL if the trace does not give it. */
void shadow_branch(struct shadow *shadow, const struct place *target);
void shadow_exception(struct shadow *shadow, uint64_t resume);

/* Tracing starts again, on the same unit and with no loss. */
void shadow_trace_on(struct shadow *shadow);
/* It runs in code that cannot be followed. */
void shadow_enter_untraced(struct shadow *shadow);
/* Its unit goes on to another thread, or its chunk ends. */
void shadow_suspend(struct shadow *shadow);
/* Some of its trace is lost. */
void shadow_forget(struct shadow *shadow);

/* Starts or stops the counting. */
void shadow_select(struct shadow *shadow, bool selected);
/* A new process has these frames of its parent. */
void shadow_inherit(struct shadow *shadow, const frame_list *frames);

/* Adds what it has run to the tree. */
void shadow_settle(struct shadow *shadow);
/* The shared tree has been replaced. `copies` is as for call_tree_copy(). */
void shadow_change_tree(struct shadow *shadow, const struct call_tree *old, uint32_t *copies);
void frame_list_change_tree(frame_list *frames, struct call_tree *tree, const struct call_tree *old,
			    uint32_t *copies);

#endif
