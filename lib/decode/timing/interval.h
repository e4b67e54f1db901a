/* The elements between two timestamps, which wait for the second. Trace repeats itself, so an
 * element that came lately is held only as an index. */
#ifndef DECODE_TIMING_INTERVAL_H
#define DECODE_TIMING_INTERVAL_H

#include "decode/timing/cycle_shares.h"

enum { INTERVAL_ELEMENT_LIMIT = 1 << 21, INTERVAL_DISTINCT_LIMIT = 1 << 17 };

struct interval_entry {
	uint32_t index;	   /* in `distinct` */
	uint32_t position; /* from the first entry's */
	struct cycle_share share;
};

/* Zeroed, it is empty. */
struct held_interval {
	VEC(struct interval_entry) entries;
	VEC(struct element) distinct;
	uint32_t *recent; /* guesses at an index, by a hash of the address */
	uint64_t first_position;
};

/* False if it is now full. */
bool held_interval_add(struct held_interval *interval, const struct element *element,
		       struct cycle_share share);

/* The caller may change it, until the next call. */
static inline struct element *held_interval_element(const struct held_interval *interval,
						    const struct interval_entry *entry)
{
	struct element *element = &interval->distinct.items[entry->index];

	element->position = interval->first_position + (uint64_t)(int32_t)entry->position;
	return element;
}

static inline void held_interval_clear(struct held_interval *interval)
{
	interval->entries.count = interval->distinct.count = 0;
}

void held_interval_free(struct held_interval *interval);

#endif
