/* The changes that the kernel made to its own code. */
#ifndef MAPS_POKES_H
#define MAPS_POKES_H

#include "maps/maps.h"
#include "maps/timeline.h"

/* Zeroed, there are none. */
struct pokes {
	struct timeline timeline;
	struct arena bytes;
};

int pokes_read(struct pokes *pokes, struct timelines *all, const struct record *record,
	       struct error *error);
void pokes_free(struct pokes *pokes);

/* Narrows the span to one poked piece, or to what lies between them. For a piece, `*bytes` is what
 * the span held; otherwise NULL. False if that changed during `when`. */
bool pokes_overlay(const struct pokes *pokes, const struct timelines *all, uint64_t address,
		   struct interval when, struct span *span, const uint8_t **bytes);

#endif
