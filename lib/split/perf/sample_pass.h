/* The second pass over a perf.data, so that memory does not follow the samples. */
#ifndef SPLIT_PERF_SAMPLE_PASS_H
#define SPLIT_PERF_SAMPLE_PASS_H

#include "split/perf/index.h"

/* Writes the samples that the input's selection keeps. */
int perf_samples_write(const struct perf_index *index, struct input *input, struct error *error);

#endif
