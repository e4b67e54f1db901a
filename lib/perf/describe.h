/* The lines of perf-split --info that only a perf.data has. */
#ifndef PERF_DESCRIBE_H
#define PERF_DESCRIBE_H

#include "perf/index.h"

void perf_describe(const struct perf_index *index, struct input *input);

#endif
