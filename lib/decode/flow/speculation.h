/* Holds packets back until the trace says whether they happened. */
#ifndef DECODE_FLOW_SPECULATION_H
#define DECODE_FLOW_SPECULATION_H

#include "decode/flow/flow.h"

/* Real cores speculate a few hundred elements deep. */
enum { SPECULATION_PACKET_LIMIT = 4096 };

struct speculation {
	struct flow *flow;
	uint32_t depth_limit;
	bool transactions_commit; /* the start of a transaction is an element that needs a commit */
	bool returns_commit;	  /* so are returns, on M-profile */

	uint64_t depth;	 /* uncommitted elements */
	uint64_t unseen; /* of those, the oldest, from before the first Trace Info */
	VEC(struct packet) held;
	size_t oldest;
};

/* NULL, or what is wrong with the packet. */
const char *speculation_take(struct speculation *speculation, const struct packet *packet);

/* Drops what is uncommitted. */
void speculation_discard(struct speculation *speculation);

#endif
