/* Counts at rest: sorted, and stored as each one's difference from the last, in about 5 bytes where
 * a graph needs 100. */
#ifndef DECODE_COUNT_PACKED_H
#define DECODE_COUNT_PACKED_H

#include "base/buffer.h"
#include "decode/count/count.h"

/* Zeroed, it is empty. Lists of like size are merged, so there are few. */
struct packed_counts {
	VEC(struct buffer) lists[COUNT_KINDS];
};

/* A copy of the sources' counts, but for those that they have packed. */
void packed_counts_add(struct packed_counts *packed, const count_sources *sources);
/* Moves all of `from`. False if it had nothing. */
bool packed_counts_take(struct packed_counts *packed, struct packed_counts *from);

/* As counts_sort() does. */
void packed_counts_list(const struct packed_counts *packed, enum count_kind kind,
			struct count_listener listener);

void packed_counts_free(struct packed_counts *packed);

#endif
