/* Writes what an index has gathered, in order of time: a file's all at once, a pipe's a round at a
 * time. */
#ifndef SPLIT_PERF_OUTPUT_H
#define SPLIT_PERF_OUTPUT_H

#include "split/perf/chunks.h"
#include "split/perf/index.h"
#include "split/perf/sample_pass.h"
#include "split/perf/sample_queue.h"

struct perf_output {
	struct perf_index *index;
	struct input *input;
	struct perf_machine machine;
	struct perf_chunker chunker;
	struct perf_sampler sampler;
	struct perf_sample_queue samples;
};

struct perf_output perf_output_new(struct perf_index *index, struct input *input);
void perf_output_free(struct perf_output *output);

/* Writes the begin record. */
int perf_output_begin(struct perf_output *output, struct error *error);

/* Writes the units that are new, and the tasks and maps up to a time. */
void perf_output_sideband(struct perf_output *output, uint64_t until);

/* Writes the dated chunks and the queued samples up to a time, with the windows that it passes. */
int perf_output_until(struct perf_output *output, uint64_t until, struct error *error);

/* After all was written: says what was lost. */
void perf_output_finish(struct perf_output *output);

#endif
