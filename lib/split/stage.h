/* Turns one recording of any kind into a stream of records, or into a description. */
#ifndef SPLIT_STAGE_H
#define SPLIT_STAGE_H

#include "record/selection.h"

struct split_options {
	bool info, strict, sum_samples, keep_earlier_trace;
	uint64_t every; /* nanoseconds in a window, or 0 */
	struct selection selection;
};

/* NULL or "-" is standard input. After a failure the stream has a begin and no end. */
int split_recording(const char *path, const struct split_options *options, struct writer *out,
		    struct error *error);

#endif
