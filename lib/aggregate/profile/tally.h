/* A sorted array in which items with equal keys add up. Sorted input costs one comparison an item,
 * and any input takes at most twice the room of the result. A zeroed tally is empty. */
#ifndef AGGREGATE_PROFILE_TALLY_H
#define AGGREGATE_PROFILE_TALLY_H

#include "base/number.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct tally {
	void *items;
	size_t count, capacity;
	size_t sorted; /* items after these wait for tally_settle() */
	size_t finger; /* after the last item that was found */
};

/* Once settled it reads as a VEC. */
#define TALLY(type)                                                                                \
	union {                                                                                    \
		struct tally tally;                                                                \
		struct {                                                                           \
			__typeof__(type) *items;                                                   \
			size_t count;                                                              \
		};                                                                                 \
	}

struct tally_kind {
	size_t size;
	int (*compare)(const void *a, const void *b);
	void (*add)(void *sum, const void *item, bool *saturated);
};

void tally_insert(struct tally *tally, const struct tally_kind *kind, const void *item,
		  bool *saturated);

/* The same, but inline for an item that comes in order, so that a constant `kind` costs no call. */
INLINE void tally_add(struct tally *tally, const struct tally_kind *kind, const void *item,
		      bool *saturated)
{
	if (tally->sorted && tally->sorted == tally->count && tally->count < tally->capacity) {
		char *end = (char *)tally->items + tally->count * kind->size;

		if (kind->compare(item, end - kind->size) > 0) {
			memcpy(end, item, kind->size);
			tally->sorted = ++tally->count;
			return;
		}
	}
	tally_insert(tally, kind, item, saturated);
}

void tally_settle(struct tally *tally, const struct tally_kind *kind, bool *saturated);

static inline void tally_count(uint64_t *sum, uint64_t count, bool *saturated)
{
	if (__builtin_add_overflow(*sum, count, sum)) {
		*sum = UINT64_MAX;
		*saturated = true;
	}
}

#endif
