/* Sorts many items by one number, several times faster than qsort(). */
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
