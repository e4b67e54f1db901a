/* Sorting by a number, and binary search in a sorted VEC. */
#ifndef BASE_SEARCH_H
#define BASE_SEARCH_H

#include "base/number.h"

#include <stddef.h>

/* For qsort() and bsearch(), of items that are a uint64_t or whose first member is one. */
static inline int compare_leading_u64(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Sets `index` to the number of leading items for which `holds` is true, with `item` pointing to
 * the one in question. It must be false for all the items after those. */
#define VEC_PARTITION(index, item, vec, holds)                                                     \
	do {                                                                                       \
		size_t partition_end = (vec)->count;                                               \
		for ((index) = 0; (index) < partition_end;) {                                      \
			size_t partition_middle = (index) + (partition_end - (index)) / 2;         \
			__typeof__(*(vec)->items) *(item) = &(vec)->items[partition_middle];       \
			if (holds)                                                                 \
				(index) = partition_middle + 1;                                    \
			else                                                                       \
				partition_end = partition_middle;                                  \
		}                                                                                  \
	} while (0)

#endif
