/* Counts at rest: sorted, and stored as each one's difference from the last, in about 5 bytes where
 * a graph needs 100. */
#ifndef DECODE_COUNT_COUNT_LISTS_H
#define DECODE_COUNT_COUNT_LISTS_H

#include "base/buffer.h"
#include "decode/count/count.h"

/* Zeroed, it is empty. Added lists of like size are merged, so one thread has few. */
struct count_lists {
	VEC(struct buffer) lists[COUNT_KINDS];
};

void count_lists_add(struct count_lists *packed, struct count_source source);
/* Moves all of `from`. */
void count_lists_take(struct count_lists *packed, struct count_lists *from);

/* As counts_sort() does. */
void count_lists_list(const struct count_lists *packed, enum count_kind kind,
		      struct count_listener listener);

void count_lists_free(struct count_lists *packed);

#endif
