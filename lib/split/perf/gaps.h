/* What a perf.data lacks. Both functions do nothing for a count of 0. */
#ifndef SPLIT_PERF_GAPS_H
#define SPLIT_PERF_GAPS_H

#include "split/input/input.h"

/* For routine loss, which is left to etm-decode's summary if chunks were written. */
void perf_gap(struct input *input, struct gap gap);
/* For a fault of the recording as a whole, which gets a remark at once as well. */
void perf_gap_with_remark(struct input *input, struct gap gap, const char *format, ...)
	PRINTF_LIKE(3);

#endif
