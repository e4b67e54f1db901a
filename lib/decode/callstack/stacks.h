/* The sink that keeps a call stack for each thread. It runs on one thread, and needs each traced
 * thread's elements in order of time (see order.h). */
#ifndef DECODE_CALLSTACK_STACKS_H
#define DECODE_CALLSTACK_STACKS_H

#include "decode/element.h"
#include "image/function_bounds.h"
#include "maps/maps.h"

enum {
	STACK_DEPTH_LIMIT = 2048, /* callers shown; the deeper ones become one unknown frame */
	STACK_FRAME_LIMIT =
		1 << 18,	    /* frames kept for a thread; past it the oldest are forgotten */
	STACK_TREE_LIMIT = 1 << 20, /* counters held before they are written out */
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
};

struct stacks;

/* Both arguments are copied, and the layout is closed in the end. */
struct stacks *stacks_new(const struct function_finder *finder, const struct stack_output *output);
void stacks_free(struct stacks *stacks); /* accepts NULL */

struct sink stacks_sink(struct stacks *stacks);

/* Tells of a gap that no trace stream reports. Any waiting thread may have run in lost trace. */
void stacks_gap(struct stacks *stacks, enum gap_reason reason);

/* Writes what is still held, once every trace stream is closed. */
void stacks_finish(struct stacks *stacks);

#endif
