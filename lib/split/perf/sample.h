/* SAMPLE records: call chains and branch stacks. */
#ifndef SPLIT_PERF_SAMPLE_H
#define SPLIT_PERF_SAMPLE_H

#include "split/perf/events.h"
#include "split/perf/scan.h"

/* Points into the record. */
struct perf_sample {
	const struct perf_event *event;
	struct perf_origin origin;
	unsigned mode;
	uint64_t ip, period; /* a period of 0 is unknown */
	struct cursor chain, branches;
};

int perf_sample_read(struct perf_sample *sample, const struct perf_events *events,
		     struct perf_record *record, struct error *error);

/* A guest's addresses mean nothing in the host's maps. */
bool perf_sample_is_guest(const struct perf_sample *sample);
bool perf_sample_is_kernel(const struct perf_sample *sample);

/* True if the event's branch stacks hold only some kinds of branch, and so give no ranges. */
bool perf_sample_filters_branches(const struct perf_event *event);

/* `simpleperf` puts the sampled address before the chain, as that recorder's own reports do. */
void perf_sample_write(struct writer *out, const struct perf_sample *sample, bool simpleperf);

#endif
