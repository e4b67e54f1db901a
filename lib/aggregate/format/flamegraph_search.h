/* What a flame graph's search needs to know of the frames that are too narrow to draw. */
#ifndef AGGREGATE_FORMAT_FLAMEGRAPH_SEARCH_H
#define AGGREGATE_FORMAT_FLAMEGRAPH_SEARCH_H

#include "aggregate/format/view.h"

/* The view is merged by name, and frames that weigh more than `undrawn` are drawn. */
void flamegraph_print_undrawn(const struct view *view, uint64_t undrawn);

#endif
