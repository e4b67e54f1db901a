/* Moves counts to their true stacks once an ambiguous longjmp is settled.
 *
 * After a longjmp that several frames of a recursive function could have taken (unwind.h), the
 * thread runs on a base frame under the unknown root, which stands for one of those frames. The
 * time until the ambiguity is settled falls into segments: a new one begins whenever the base
 * returns, or another longjmp replaces it. Each segment knows the two deepest frames that its base
 * could be, and every count that is added under the base is also noted against the segment.
 *
 * In the end only one frame fits the last segment, and the evidence is read backwards. A segment
 * that ended in a return was one frame deeper than the next; one that ended in a longjmp was at
 * least as deep. Wherever that leaves a segment one candidate, its notes are taken from under the
 * unknown root and added under that frame. The others stay where they are, so no count goes to a
 * stack that is not proved. */
#ifndef DECODE_CALLSTACK_BACKPATCH_H
#define DECODE_CALLSTACK_BACKPATCH_H

#include "decode/callstack/call_tree.h"

/* Depths are numbers of frames, the base included. */
struct backpatch_segment {
	size_t deepest, next_deepest; /* that the base could have had */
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
void backpatch_note(struct backpatch *backpatch, uint32_t node, struct node_counts counts);

struct shadow_frame;

/* The last segment has one possible depth in `frames`. Moves what it can, and ends. */
void backpatch_apply(struct backpatch *backpatch, struct call_tree *tree,
		     const struct shadow_frame *frames);
/* Takes the noted counts out of a tree that is about to be written, since they may yet move. */
void backpatch_withhold(const struct backpatch *backpatch, struct call_tree *tree);
/* Puts them into the tree that follows it. `copies` is as for call_tree_copy(). */
void backpatch_change_tree(struct backpatch *backpatch, struct call_tree *tree,
			   const struct call_tree *old, uint32_t *copies);

/* Leaves the counts where they are. */
void backpatch_end(struct backpatch *backpatch);

#endif
