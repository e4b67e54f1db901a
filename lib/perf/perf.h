/* perf.data from Linux perf and simpleperf, as a file, a pipe or a directory. */
#ifndef PERF_PERF_H
#define PERF_PERF_H

#include "input/input.h"

extern const struct container perf_container;

#endif
