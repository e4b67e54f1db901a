/* The first pass over a perf.data: everything but the samples and the bytes of trace. */
#ifndef SPLIT_PERF_INDEX_H
#define SPLIT_PERF_INDEX_H

#include "split/perf/aux.h"
#include "split/perf/header.h"
#include "split/perf/rounds.h"
#include "split/perf/sideband.h"

struct perf_type_count {
	uint32_t key;
	uint64_t count;
};

struct perf_index {
	struct perf_header header;
	struct perf_events events;
	struct perf_features features;
	struct perf_binaries binaries;
	struct perf_sideband sideband;
	struct perf_aux aux;

	VEC(struct perf_run) runs; /* in the order of reading */
	VEC(char *) member_paths;  /* of the files that were opened in a directory */
	VEC(int) member_fds;
	char *kcore;
	struct progress *progress;

	struct table type_counts;
	bool counting;
	uint64_t order, time; /* of the record last read; the time is 0 if it has none */
	struct perf_rounds rounds;
	uint64_t announced_bytes, samples, lost_records, lost_samples;
	bool kernel_sampled, simpleperf;
	bool order_is_time; /* for the owner to set: record numbers stand in for times */
};

/* Free the index even after a failure. */
int perf_index_read(struct perf_index *index, struct input *input, struct error *error);
void perf_index_free(struct perf_index *index);

/* The steps of that, for a pipe. The context of the visit is the index. */
void perf_index_init(struct perf_index *index, struct progress *progress);
perf_visit perf_index_visit;
int perf_index_read_features(struct perf_index *index, struct error *error);

#endif
