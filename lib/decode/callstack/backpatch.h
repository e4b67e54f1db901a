/* What ran while a thread's stack was ambiguous is counted under the unknown root. Once the
 * ambiguity is settled, the same evidence read backwards mostly shows where it ran, and the counts
 * move there.
 */
#ifndef DECODE_CALLSTACK_BACKPATCH_H
#define DECODE_CALLSTACK_BACKPATCH_H

#include "decode/callstack/call_tree.h"

/* A time in which one frame was the base. Depths are numbers of frames, that one included. */
struct backpatch_segment {
	size_t deepest, next_deepest; /* that it could have had */
	bool after_longjmp;	      /* or else the base of the segment before returned to it */
	uint32_t node;		      /* where it turns out to have been, or NO_ID */
};

/* Zeroed, it is empty. It notes nothing while it has no segment. */
struct backpatch {
	VEC(struct backpatch_segment) segments;
	struct table notes;
};

void backpatch_add_segment(struct backpatch *backpatch, struct backpatch_segment segment);
/* These were added to a node under the base of the last segment. */
void backpatch_note(struct backpatch *backpatch, uint32_t node, uint64_t count, uint64_t calls);

struct shadow_frame;

/* The last segment has one possible depth in `frames`. Moves what it can, and ends. */
void backpatch_apply(struct backpatch *backpatch, struct call_tree *tree,
		     const struct shadow_frame *frames);
/* Leaves the counts where they are. */
void backpatch_end(struct backpatch *backpatch);

#endif
