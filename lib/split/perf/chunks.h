/* Writes the AUX data as chunks, and says what of it was lost. */
#ifndef SPLIT_PERF_CHUNKS_H
#define SPLIT_PERF_CHUNKS_H

#include "split/perf/aux.h"

struct perf_chunker {
	struct perf_aux *aux;
	struct input *input;
	struct perf_sums *sums;
	bool dated;  /* without a batch there is nothing to write, or to report */
	size_t next; /* in the batch */
	VEC(struct file_extent) extents;
	struct gap missing, truncated, collided, orphaned;
	uint64_t overwritten;
};

struct perf_chunker perf_chunker_new(struct perf_aux *aux, struct input *input,
				     struct perf_sums *sums);
void perf_chunker_free(struct perf_chunker *chunker);

/* Takes the batch that perf_aux_pair() made up to this time. */
void perf_chunks_date(struct perf_chunker *chunker, uint64_t until);

/* Of the batch's next AUX record; UINT64_MAX if there is none. */
uint64_t perf_chunks_time(struct perf_chunker *chunker);

/* Writes the batch's chunks up to a time. */
int perf_chunks_write(struct perf_chunker *chunker, uint64_t until, struct error *error);

/* Writes the gaps since the last report. */
void perf_chunks_report(struct perf_chunker *chunker);
/* The last report. */
void perf_chunks_finish(struct perf_chunker *chunker);

#endif
