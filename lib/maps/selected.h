/* --comm for samples. perf-split applies the other filters, but only the maps know a thread's name
 * at a time. */
#ifndef MAPS_SELECTED_H
#define MAPS_SELECTED_H

#include "maps/maps.h"
#include "record/selection.h"

/* Call record_check() afterwards. */
bool maps_keep_sample(struct maps *maps, const struct selection *selection,
		      const struct record *sample);

#endif
