/* Address spaces in which each span has a colour, and which share what they have in common:
 * a copy is free, and painting or searching one is logarithmic. */
#ifndef MAPS_INTERVAL_MAP_H
#define MAPS_INTERVAL_MAP_H

#include "maps/timeline.h"

/* The nodes of any number of paintings. Zeroed, it is empty. */
struct paintings {
	VEC(struct edge) edges;
	size_t dry; /* those before this may be shared, and are never changed */
};

/* A zeroed painting has colour 0 everywhere. */
struct painting {
	uint32_t root;
};

void paintings_free(struct paintings *all);

/* From now on, painting over a copy of any painting so far leaves the original as it is. */
void paintings_dry(struct paintings *all);

void painting_cover(struct paintings *all, struct painting *painting, struct span span,
		    uint32_t colour);

/* Also shrinks `*span` around the address, to what one stroke left there. */
uint32_t painting_colour(const struct paintings *all, struct painting painting, uint64_t address,
			 struct span *span);

#endif
