/* The lines of perf-split --info that only a perf.data has. */
#ifndef SPLIT_PERF_DESCRIBE_H
#define SPLIT_PERF_DESCRIBE_H

#include "split/perf/index.h"

void perf_describe(const struct perf_index *index, struct input *input);

#endif
