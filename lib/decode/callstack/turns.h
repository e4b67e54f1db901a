/* Cuts one unit's ETMv4 or ETE trace into turns, and dates them. A turn begins wherever another
 * thread may begin: at a Trace On, an overflow or a new context id. Its date is its first
 * timestamp, so a turn is cut only once it has had one. There is one exception: if the same thread
 * went on after an interrupt, and the unit was then stopped and started again, the next timestamp
 * may be much later. Such a turn keeps the date of the one before. */
#ifndef DECODE_CALLSTACK_TURNS_H
#define DECODE_CALLSTACK_TURNS_H

#include "arm/packet.h"

struct turn_scanner {
	struct parser parser;
	uint32_t context_id, vmid;
	bool dated;
	bool resumes; /* the turn has the thread of the one before, and the unit ran on between them
		       */
	bool after_info; /* the last packet was a Trace Info */
	uint64_t ticks;	 /* the date of the last turn that had one */
};

/* Scans whole packets from `*at`, and moves it on. True if it stopped after the first packet of a
 * turn, whose size is then `*opening`; `ticks` is still the date of the turn before. */
bool turn_scanner_next(struct turn_scanner *scanner, const uint8_t *bytes, size_t size, size_t *at,
		       size_t *opening);

#endif
