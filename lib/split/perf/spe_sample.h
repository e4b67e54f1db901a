/* The sample record of an operation that SPE sampled. */
#ifndef SPLIT_PERF_SPE_SAMPLE_H
#define SPLIT_PERF_SPE_SAMPLE_H

#include "arm/spe.h"
#include "split/perf/sample_sum.h"

struct spe_sample {
	const struct spe_record *record;
	struct perf_origin origin;
	const char *event;
	uint64_t period, midr;
};

void spe_sample_write(struct perf_sums *sums, const struct spe_sample *sample);

#endif
