/* One thread's shadow stack: what each change of control does to its frames. */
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
	uint8_t level;	/* the caller's exception level */
	bool finished;	/* a handler that returned, into the stub that ends a signal */
	bool ambiguous; /* a base that is one of the frames in the shadow's `ambiguity` */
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

	uint64_t insns;
	uint64_t next, next_offset; /* the address that it has reached, and its file offset */
	struct place last;	    /* its last instruction, without the address */
	enum branch_kind branch;    /* what that was */
	uint32_t node;		    /* where its instructions count, or NO_ID */

	uint64_t settled;      /* the instructions already counted in the tree */
	uint64_t entered_at;   /* `insns` when it last entered a function */
	uint64_t stray_return; /* `insns` at the last return that matched no call */
	enum shadow_state state;
	uint8_t level;
	frame_list frames;
	struct ambiguous_unwind ambiguity;
	struct shadow_shared *shared;
};

struct shadow_shared shadow_shared_new(const struct function_finder *finder);
/* Moves to a new tree, which needs shadow_replant() for every thread. Returns the old one. */
struct call_tree shadow_shared_restart(struct shadow_shared *shared);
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
void shadow_out_of_sight(struct shadow *shadow);
/* Its unit goes on to another thread, or its chunk ends. */
void shadow_suspend(struct shadow *shadow);
/* Some of its trace is lost. */
void shadow_forget(struct shadow *shadow);

/* Adds the instructions that it has run to the tree. */
void shadow_settle(struct shadow *shadow);
void shadow_replant(struct shadow *shadow, const struct call_tree *old, uint32_t *copies);

#endif
