/* perf.data from Linux perf and simpleperf, as a file, a pipe or a directory. */
#ifndef SPLIT_PERF_PERF_H
#define SPLIT_PERF_PERF_H

#include "split/input/input.h"

extern const struct container perf_container;

#endif
