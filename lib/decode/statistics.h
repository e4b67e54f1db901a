/* What one thread decoded and lost. Statistics add up to the same whoever decoded what. */
#ifndef DECODE_STATISTICS_H
#define DECODE_STATISTICS_H

#include "image/image.h"
#include "record/stream.h"
#include "record/weight.h"

/* Zeroed, it is empty. */
struct statistics {
	uint64_t instructions, exceptions;
	uint64_t guessed_threads; /* trace streams taken for the only process, for want of context
				     ids */
	bool newer_branches;	  /* a range ended in one that OpenCSD 1.3.3 does not know */
	struct weight_totals weights[WEIGHTS];
	struct table gaps;
	struct names details;
};

/* Returns a handle for statistics_add_bytes(), which is never 0. `image` may be NULL. */
size_t statistics_add_gap(struct statistics *stats, const struct gap *gap, struct image *image);
void statistics_add_bytes(struct statistics *stats, size_t handle, uint64_t bytes);

/* Leaves `from` at zero, with its handles still good. */
void statistics_merge(struct statistics *into, struct statistics *from);

/* Writes a gap record for each reason, image and detail. No other thread may be using images.
 * Handles are void afterwards. */
void statistics_write(struct statistics *stats, struct stream *stream);

void statistics_free(struct statistics *stats);

#endif
