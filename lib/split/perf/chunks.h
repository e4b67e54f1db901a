/* Writes the AUX data as chunks, and says what of it was lost. */
#ifndef SPLIT_PERF_CHUNKS_H
#define SPLIT_PERF_CHUNKS_H

#include "split/perf/aux.h"

/* After perf_aux_prepare(). */
int perf_chunks_write(struct perf_aux *aux, struct input *input, struct error *error);

#endif
