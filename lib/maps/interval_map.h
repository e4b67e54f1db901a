/* Address spaces in which each span has a value, and which share what they have in common:
 * a copy is free, and changing or searching one is logarithmic. */
#ifndef MAPS_INTERVAL_MAP_H
#define MAPS_INTERVAL_MAP_H

#include "maps/timeline.h"

/* The nodes of any number of interval maps. Zeroed, it is empty. */
struct interval_maps {
	VEC(struct interval_node) nodes;
	size_t frozen; /* those before this may be shared, and are never changed */
};

/* A zeroed interval map has value 0 everywhere. */
struct interval_map {
	uint32_t root;
};

void interval_maps_free(struct interval_maps *all);

/* Makes all existing nodes immutable; later changes copy their path. */
void interval_maps_freeze(struct interval_maps *all);

void interval_map_set(struct interval_maps *all, struct interval_map *map, struct span span,
		      uint32_t value);

/* Also shrinks `*span` around the address, to what one interval_map_set() left there. */
uint32_t interval_map_get(const struct interval_maps *all, struct interval_map map,
			  uint64_t address, struct span *span);

#endif
