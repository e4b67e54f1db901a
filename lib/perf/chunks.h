/* Writes the AUX data as chunks, and says what of it was lost. */
#ifndef PERF_CHUNKS_H
#define PERF_CHUNKS_H

#include "perf/aux.h"

/* After perf_aux_prepare(). */
int perf_chunks_write(struct perf_aux *aux, struct input *input, struct error *error);

/* Writes the gap, unless its count is 0, and makes its detail a remark too. */
void perf_report_gap(struct input *input, struct gap gap, const char *format, ...) PRINTF_LIKE(3);

#endif
