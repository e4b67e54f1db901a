/* Gathers each unit's pieces into jobs. Jobs end on the same bytes however the trace was cut into
 * records, so the answer cannot depend on that. */
#ifndef DECODE_UNIT_QUEUES_H
#define DECODE_UNIT_QUEUES_H

#include "decode/thread_pool.h"

/* Set `pool`, `in_order` and `hands_over`, and zero the rest. */
struct unit_queues {
	struct thread_pool *pool;
	bool in_order;	 /* jobs are submitted in the order of their pieces, whatever the unit */
	bool hands_over; /* a long trace stream may be cut into parts: see handover.h */
	struct unit_queue
		*current; /* with `in_order`: that has not been paused since its last piece */
	uint64_t jobs;
	VEC(struct unit_queue *) by_unit;
	struct buffer spare;
};

/* Where the caller appends the bytes of the piece, before unit_queues_advance(). */
struct buffer *unit_queues_enter(struct unit_queues *queues, struct engine_use use,
				 const struct unit *unit, const struct piece *piece);
void unit_queues_advance(struct unit_queues *queues, const struct piece *piece);

/* With `in_order`: submits all the bytes that have been given. */
void unit_queues_pause(struct unit_queues *queues);

/* Ends the trace streams that still wait for a piece, and frees the queues. */
void unit_queues_finish(struct unit_queues *queues);

#endif
