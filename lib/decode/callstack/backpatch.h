/* What ran while a thread's stack was in doubt is counted under the unknown root. Once the doubt is
 * settled, the same evidence read backwards mostly shows where it ran, and the counts move there.
 */
#ifndef DECODE_CALLSTACK_BACKPATCH_H
#define DECODE_CALLSTACK_BACKPATCH_H

#include "decode/callstack/call_tree.h"

/* A time in which one frame was the base. Depths are numbers of frames, that one included. */
struct spell {
	size_t deepest, next_deepest; /* that it could have had */
	bool after_longjmp;	      /* or else the base of the spell before returned to it */
	uint32_t node;		      /* where it turns out to have been, or NO_ID */
};

/* Zeroed, it is empty. It notes nothing while it has no spell. */
struct hindsight {
	VEC(struct spell) spells;
	struct table notes;
};

void hindsight_add_spell(struct hindsight *hindsight, struct spell spell);
/* These were added to a node under the base of the last spell. */
void hindsight_note(struct hindsight *hindsight, uint32_t node, uint64_t count, uint64_t calls);

struct frame;

/* The last spell has one possible depth in `frames`. Moves what it can, and ends. */
void hindsight_apply(struct hindsight *hindsight, struct call_tree *tree,
		     const struct frame *frames);
/* Leaves the counts where they are. */
void hindsight_end(struct hindsight *hindsight);

#endif
