/* Finds where one decoder can leave a trace stream and another take it up, so that a long chunk is
 * decoded on several threads with the answer that one would give.
 *
 * After an A-sync and a Trace Info a unit states its context and address anew, and then the time.
 * If no atom lies among those packets, both decoders can read them without counting anything twice.
 * The first needs them to end its last branch and to date it, and the second to start. */
#ifndef DECODE_HANDOVER_H
#define DECODE_HANDOVER_H

#include "record/unit.h"

/* The second decoder starts at `start`, and the first stops at `end`. */
struct handover {
	size_t start, end;
};

/* The first in these bytes. False if there is none. */
bool handover_find(const struct unit *unit, const uint8_t *bytes, size_t size,
		   struct handover *found);

#endif
