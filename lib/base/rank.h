/* A radix sort of many items by one number. For 200,000 offsets, as many as a compiler runs, it
 * takes 4.5 ms where qsort() takes 37. */
#ifndef BASE_RANK_H
#define BASE_RANK_H

#include <stddef.h>
#include <stdint.h>

struct rank {
	uint64_t key;
	size_t index; /* of the caller's item */
};

/* Equal keys keep their order, if that was by index. */
void ranks_sort(struct rank *ranks, size_t count);

#endif
