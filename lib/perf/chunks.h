/* Writes the AUX data as chunks, and says what of it was lost. */
#ifndef PERF_CHUNKS_H
#define PERF_CHUNKS_H

#include "perf/aux.h"

/* After perf_aux_prepare(). */
int perf_chunks_write(struct perf_aux *aux, struct input *input, struct error *error);

#endif
