/* Puts the trace of all units in order of time, because a thread takes its stack from one unit to
 * the next. The bytes are cut where the thread may change, and merged by their timestamps. Each
 * unit's bytes keep their order; trace streams without timestamps come out whole, as they began. */
#ifndef DECODE_CALLSTACK_ORDER_H
#define DECODE_CALLSTACK_ORDER_H

#include "record/trace.h"
#include "record/unit.h"

/* Bytes held back. Units that are further apart in the stream than this are not merged. */
enum { ORDER_WINDOW_LIMIT = 32 << 20 };

typedef void order_listener(void *self, const struct piece *piece, const uint8_t *bytes,
			    size_t size);

struct order;

struct order *order_new(order_listener *listener, void *self);
void order_free(struct order *order); /* accepts NULL */

void order_add(struct order *order, const struct unit *unit, const struct piece *piece,
	       const uint8_t *bytes, size_t size);
/* Gives the listener all that is held. */
void order_flush(struct order *order);

#endif
