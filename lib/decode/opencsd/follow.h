/* Follows ETMv4 or ETE packets that are known to have happened, in the plainest way. It shares no
 * logic with the fast engine, so that each checks the other. */
#ifndef DECODE_OPENCSD_FOLLOW_H
#define DECODE_OPENCSD_FOLLOW_H

#include "arm/packet.h"
#include "decode/opencsd/path.h"

enum { FOLLOWER_RETURNS = 16 };

struct follower {
	struct path path;
	bool has_context;
	bool lost;    /* a gap was written, and no address has come since */
	bool derived; /* the code gave the position, so an address packet must agree */
	bool thumb;   /* the last address packet's, for a context that comes after it */

	/* The unit's return stack, newest first. Bit 0 of an address is set for T32. */
	uint64_t returns[FOLLOWER_RETURNS];
	size_t depth;
	uint64_t link;	      /* what the last branch pushes once its target is known, or 0 */
	uint64_t kept_return; /* the newest, if the stack was emptied while a target was due */
};

/* An exception or a Q comes with its address, and atoms come one at a time. */
void follower_take(struct follower *follower, const struct packet *packet);

/* The trace stops, for now or for good. */
void follower_stop(struct follower *follower, uint64_t position);
/* The same, with a gap, after which even the context is unknown. */
void follower_break(struct follower *follower, uint64_t position, enum gap_reason reason,
		    const char *detail);

#endif
