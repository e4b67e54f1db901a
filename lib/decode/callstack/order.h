/* Puts the trace of all units in order of time, because a thread takes its stack from one unit to
 * the next.
 *
 * Each unit's bytes are cut into dated slices (turns.h), which wait in a queue (byte_queues.h). The
 * earliest slice at the front of any queue goes on once no chunk that is still to come can hold
 * earlier trace, which a chunk's `next_start_time` tells. A unit's bytes keep their order. Trace
 * streams without timestamps come out whole, in the order in which they began. */
#ifndef DECODE_CALLSTACK_ORDER_H
#define DECODE_CALLSTACK_ORDER_H

#include "record/gap.h"
#include "record/trace.h"
#include "record/unit.h"

struct order_listener {
	void *self;
	void (*piece)(void *self, const struct piece *piece, const uint8_t *bytes, size_t size);
	void (*gap)(void *self, enum gap_reason reason);
};

struct order;

struct order *order_new(struct order_listener listener);
void order_free(struct order *order); /* accepts NULL */

/* `only_unit` says that the stream has no other. */
int order_add(struct order *order, const struct unit *unit, bool only_unit,
	      const struct piece *piece, const uint8_t *bytes, size_t size, struct error *error);
/* A gap from an earlier stage, which the listener gets after the trace that came just before it. */
void order_add_gap(struct order *order, enum gap_reason reason);
/* No trace that is still to come starts before `time`: gives the listener what it then can. */
int order_release(struct order *order, uint64_t time, struct error *error);
/* Gives the listener all that is held. */
int order_flush(struct order *order, struct error *error);

/* The bytes that could not be put in order. */
struct disorder {
	uint64_t late;	  /* they came after later trace had gone on */
	uint64_t undated; /* no timestamp had come in their trace stream */
};

struct disorder order_disorder(const struct order *order);

#endif
