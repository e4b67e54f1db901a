/* One thread's share of decoding: it runs jobs, and keeps what they counted and lost. */
#ifndef DECODE_WORKER_H
#define DECODE_WORKER_H

#include "decode/count/sum.h"
#include "decode/flow/engine.h"

struct worker {
	struct world *world;
	struct ledger ledger;
	struct census census;
	struct sink sink;
	struct fast_state *fast;
};

/* Elements go to `sink` or, if that is NULL, to the census. The worker must not move. */
void worker_init(struct worker *worker, struct world *world, struct census_options counting,
		 const struct sink *sink);
/* Adds all that it counted and lost to these. The counts last as long as the worker. */
void worker_hand_in(struct worker *worker, count_sources *counts, struct ledger *ledger);
void worker_free(struct worker *worker);

/* An engine, and its state if it is not the fast one, whose state is the worker's. */
struct engine_use {
	const struct engine *engine;
	void *shared;
};

/* One strand on its way through an engine. Its jobs run in order, on one worker. */
struct course;

struct course *course_new(struct engine_use use, const struct unit *unit, const struct chunk *chunk,
			  uint64_t position);

enum job_ending {
	JOB_GOES_ON,
	JOB_MEETS_BARRIER,
	JOB_ENDS,   /* this and the next free the course */
	JOB_IS_CUT, /* the strand's last record never came */
};

struct job {
	struct course *course;
	struct buffer bytes;
	enum job_ending ending;
	struct job *next; /* in a queue */
};

void worker_run(struct worker *worker, const struct job *job);

#endif
