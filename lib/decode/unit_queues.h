/* Gathers each unit's pieces into jobs. Jobs end on the same bytes however the trace was cut into
 * records, so the answer cannot depend on that. */
#ifndef DECODE_UNIT_QUEUES_H
#define DECODE_UNIT_QUEUES_H

#include "decode/thread_pool.h"

/* Set `crew` and `eager`, and zero the rest. */
struct lanes {
	struct crew *crew;
	bool eager; /* each piece is decoded before the next is taken */
	VEC(struct lane *) by_unit;
	struct buffer spare;
};

/* Where the caller appends the bytes of the piece, before lanes_advance(). */
struct buffer *lanes_enter(struct lanes *lanes, struct engine_use use, const struct unit *unit,
			   const struct piece *piece);
void lanes_advance(struct lanes *lanes, const struct piece *piece);

/* Ends the strands that still wait for a piece, and frees the lanes. */
void lanes_finish(struct lanes *lanes);

#endif
