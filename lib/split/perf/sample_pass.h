/* Writes the samples of a perf.data that the input's selection keeps. */
#ifndef SPLIT_PERF_SAMPLE_PASS_H
#define SPLIT_PERF_SAMPLE_PASS_H

#include "record/user_regs.h"
#include "split/perf/index.h"

/* Set the first four and zero the rest. */
struct perf_sampler {
	const struct perf_index *index;
	struct input *input;
	struct perf_sums *sums;
	const struct user_arch *arch; /* or NULL */
	struct table counters;
	uint64_t order, written, of_guests, not_unwound;
};

void perf_sampler_free(struct perf_sampler *sampler); /* with its sums */

/* Takes any record, and writes a sample. The context is the sampler. */
perf_visit perf_sampler_visit;

/* After the last sample: the total, and what was left out. */
void perf_sampler_report(struct perf_sampler *sampler);

#endif
