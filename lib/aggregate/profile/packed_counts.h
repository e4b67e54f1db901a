/* Counts by a 64-bit key, in a few bytes each when keys lie close together and counts are small.
 * They can only be read back in order. A zeroed struct is empty. */
#ifndef AGGREGATE_PROFILE_PACKED_COUNTS_H
#define AGGREGATE_PROFILE_PACKED_COUNTS_H

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/memory.h"
#include "base/rank.h"

struct packed_counts {
	struct buffer sorted; /* LEB128 pairs: the step from the key before, and the count */
	VEC(struct rank) new_keys;
	VEC(uint64_t) new_counts;
	bool saturated;
};

struct packed_reader {
	struct cursor bytes;
	uint64_t key, count;
};

void packed_counts_add(struct packed_counts *packed, uint64_t key, uint64_t count);
void packed_counts_free(struct packed_counts *packed);

/* Valid until something is added. Each packed_next() then gives a key and its sum, or false. */
struct packed_reader packed_counts_read(struct packed_counts *packed);
bool packed_next(struct packed_reader *reader);

#endif
