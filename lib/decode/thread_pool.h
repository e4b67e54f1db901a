/* Workers, each on a thread of its own that starts when it first gets a job. A crew of one has no
 * thread: its jobs run as they are given. */
#ifndef DECODE_THREAD_POOL_H
#define DECODE_THREAD_POOL_H

#include "decode/worker.h"

struct crew;

struct crew *crew_new(size_t size, struct world *world, struct census_options counting,
		      const struct sink *sink);
void crew_free(struct crew *crew);

/* The member with the least to do. */
size_t crew_choose(struct crew *crew);

/* Takes the job's bytes, and leaves an empty buffer in their place. Waits while the queues are
 * full.
 */
void crew_give(struct crew *crew, size_t member, struct job *job);

/* Waits until every job is done. The world is then the caller's to use. */
void crew_drain(struct crew *crew);

/* Does every job, and then worker_hand_in() for each member. */
void crew_hand_in(struct crew *crew, count_sources *counts, struct ledger *ledger);

#endif
