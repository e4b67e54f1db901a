/* Holds packets back until the trace says whether they happened.
 *
 * A unit whose TRCIDR8.MAXSPEC is not 0 traces instructions before they retire. Its P0 elements
 * (atoms, exceptions, Q elements and source addresses) wait in a queue, with the addresses and
 * contexts that lie among them, until a later packet decides:
 *
 *   Commit n     the oldest n happened, and go to the follower with whatever lies before the next
 *   Cancel n     the newest n did not; timestamps, cycle counts and events among them stay
 *   Mispredict   the newest atom went the other way, so the addresses after it are void
 *   Discard      nothing in the queue happened
 *
 * An element beyond MAXSPEC commits the oldest. A Trace Info says how many elements were waiting
 * before it. We never saw those, but commits and cancels count them, so they are kept as `unseen`.
 * Atoms stay in their packets, so a commit or a cancel may take a part of one. */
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
