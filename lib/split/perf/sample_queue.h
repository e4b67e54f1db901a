/* Samples that wait for their turn in order of time. */
#ifndef SPLIT_PERF_SAMPLE_QUEUE_H
#define SPLIT_PERF_SAMPLE_QUEUE_H

#include "split/perf/scan.h"

/* Zeroed, it is empty. */
struct perf_sample_queue {
	VEC(struct perf_queued_sample) waiting;
	size_t next; /* those before it were taken */
	struct buffer bodies, spare;
	bool unsorted;
};

void perf_sample_queue_free(struct perf_sample_queue *queue);

void perf_sample_queue_add(struct perf_sample_queue *queue, const struct perf_record *record,
			   uint64_t time);

/* Of the earliest sample; UINT64_MAX if there is none. */
uint64_t perf_sample_queue_time(struct perf_sample_queue *queue);

/* Takes the earliest, unless it is later than `until`. Its body lasts until the next is added. */
bool perf_sample_queue_take(struct perf_sample_queue *queue, uint64_t until,
			    struct perf_record *record);

#endif
