/* Random CoreSight frames, and a record of what the deformatter makes of them. Free of cmocka, so
 * that it can be cross-built. */
#ifndef SUPPORT_FRAMES_H
#define SUPPORT_FRAMES_H

#include "base/buffer.h"
#include "base/memory.h"
#include "frames/deformatter.h"

enum {
	FRAMES_IDS = 128,
	FRAMES_AFTER_BARRIER = 0x100, /* marks a byte in a stream */
};

struct deformatted {
	VEC(uint16_t) streams[FRAMES_IDS];
	bool finished[FRAMES_IDS];
	bool disordered; /* a piece was empty, misplaced or after the last, or none was the last */
	uint64_t digest; /* of the pieces in order, cuts included, and the totals */
	struct frame_totals totals;
};

/* Appends frames in which the seed decides how often ids change. They hold no sync but barriers. */
void frames_generate(struct buffer *frames, uint64_t seed, bool barriers);

/* Writes the bytes in pieces of random sizes, or at once if `cut_seed` is 0. */
void frames_deformat(struct deformatted *result, const uint8_t *bytes, size_t size, bool port,
		     uint64_t cut_seed);
void deformatted_free(struct deformatted *result);

#endif
