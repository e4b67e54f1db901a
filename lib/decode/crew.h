/* Workers, each on a thread of its own that starts when it first gets a job. A crew of one has no
 * thread: its jobs run as they are given. */
#ifndef DECODE_CREW_H
#define DECODE_CREW_H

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

/* Waits until every job is done. The world and the workers are then the caller's to use. */
void crew_drain(struct crew *crew);

/* Does every job, settles the workers and ends their threads. */
void crew_dismiss(struct crew *crew);

size_t crew_size(const struct crew *crew);
struct worker *crew_worker(struct crew *crew, size_t member);

#endif
