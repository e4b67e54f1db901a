/* One thread's share of decoding: it runs jobs, and keeps what they counted and lost. */
#ifndef DECODE_WORKER_H
#define DECODE_WORKER_H

#include "decode/count/sum.h"
#include "decode/engine.h"
#include "decode/flow/engine_state.h"
#include "decode/patching/fit.h"

struct worker {
	struct decode_context *decode;
	struct statistics stats;
	struct counters counters;
	struct sink sink;
	struct engine_state *engines;
	struct fit_cache fits;
};

/* Elements go to `sink` or, if that is NULL, to the counters. The worker must not move. */
void worker_init(struct worker *worker, struct decode_context *decode,
		 struct count_options counting, const struct sink *sink);
/* After the job that sorts its counts: moves those, and what it lost, to these. */
void worker_collect(struct worker *worker, struct count_lists *counts, struct statistics *stats);
void worker_free(struct worker *worker);

/* An engine, and its state: NULL for the worker's engine_state. */
struct engine_use {
	const struct engine *engine;
	void *shared;
};

/* One trace stream on its way through an engine. Its jobs run in order, on one worker. */
struct stream_decoder;

struct stream_decoder *stream_decoder_new(struct engine_use use, const struct unit *unit,
					  const struct chunk *chunk, uint64_t position);

enum job_ending {
	JOB_GOES_ON,
	JOB_PAUSES, /* it goes on, but only after trace of another unit that may need its threads */
	JOB_MEETS_BARRIER,
	JOB_ENDS,   /* this and the next free the stream decoder */
	JOB_IS_CUT, /* the trace stream's last record never came */
};

struct job {
	struct stream_decoder *decoding; /* NULL for a job that sorts the counts so far */
	struct buffer bytes;
	enum job_ending ending;
	uint64_t number;  /* in the order of submission */
	struct job *next; /* in a queue */
};

void worker_run(struct worker *worker, const struct job *job);

#endif
