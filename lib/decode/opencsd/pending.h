/* The reference engine's queue of elements that a speculating unit has not yet committed. */
#ifndef DECODE_OPENCSD_PENDING_H
#define DECODE_OPENCSD_PENDING_H

#include "decode/opencsd/follow.h"

struct pending {
	struct follower *follower;
	VEC(struct packet) queue; /* oldest first, each atom on its own */
	uint64_t elements;	  /* those in the queue that need a commit */
	uint64_t unseen;	  /* older ones, from before the first Trace Info */
};

/* NULL, or what is wrong with the packet. */
const char *pending_take(struct pending *pending, const struct packet *packet);

/* Drops what is uncommitted. */
void pending_discard(struct pending *pending);

#endif
