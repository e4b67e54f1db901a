/* Divides each cycle count among the ranges that it covers: those since the count before.
 *
 * The trace does not say how, but a unit reports at the first commit at which its counter has
 * reached the threshold, so a stall mostly falls in the last range. The other ranges get what their
 * instructions take at the stream's usual pace, and the last gets the rest. The counter runs on
 * while code is not traced; if it did, the last range gets no more than the others, and the rest is
 * outside traced code. */
#ifndef DECODE_TIMING_CYCLE_SHARES_H
#define DECODE_TIMING_CYCLE_SHARES_H

#include "decode/element.h"

struct cycle_share {
	uint32_t cycles; /* a range's, or the part of a count that is outside traced code */
	uint32_t work;	 /* the same for a range, but estimated where no count is known */
};

struct cycle_shares {
	void (*listener)(void *self, const struct element *element, struct cycle_share share);
	void *self;

	VEC(struct element) held;
	uint64_t held_insns;
	uint64_t released_insns; /* since the last count, and no longer held */
	uint64_t pace;		 /* cycles per instruction, in fixed point */
	bool left_trace;	 /* since the last count */
};

/* Set `listener` and `self`, and zero the rest. */
void cycle_shares_take(struct cycle_shares *shares, const struct element *element);
/* Passes on what is held, with no cycles. */
void cycle_shares_flush(struct cycle_shares *shares);
void cycle_shares_free(struct cycle_shares *shares);

#endif
