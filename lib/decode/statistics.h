/* What one thread decoded and lost. Ledgers add up to the same whoever decoded what. */
#ifndef DECODE_STATISTICS_H
#define DECODE_STATISTICS_H

#include "image/image.h"
#include "record/stream.h"

/* Zeroed, it is empty. */
struct ledger {
	uint64_t instructions, exceptions;
	uint64_t guessed_threads; /* strands taken for the only process, for want of context ids */
	bool newer_branches;	  /* a range ended in one that OpenCSD 1.3.3 does not know */
	struct table gaps;
	struct names details;
};

/* Returns a handle for ledger_add_bytes(), which is never 0. `image` may be NULL. */
size_t ledger_add(struct ledger *ledger, const struct gap *gap, struct image *image);
void ledger_add_bytes(struct ledger *ledger, size_t handle, uint64_t bytes);

void ledger_merge(struct ledger *into, const struct ledger *from);

/* Writes a gap record for each reason, image and detail. No other thread may be using images. */
void ledger_write(const struct ledger *ledger, struct stream *stream);

void ledger_free(struct ledger *ledger);

#endif
