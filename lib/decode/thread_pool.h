/* Workers, each on a thread of its own that starts when it first gets a job. A pool of one has no
 * thread: its jobs run as they are given. */
#ifndef DECODE_THREAD_POOL_H
#define DECODE_THREAD_POOL_H

#include "decode/worker.h"

struct thread_pool;

struct thread_pool *thread_pool_new(size_t size, struct decode_context *decode,
				    struct count_options counting, const struct sink *sink);
void thread_pool_free(struct thread_pool *pool);

/* The member with the least to do. */
size_t thread_pool_choose(struct thread_pool *pool);

/* Takes the job's bytes, and leaves an empty buffer in their place. The caller may still read them
 * until it submits again. Waits while the queues are full. */
void thread_pool_submit(struct thread_pool *pool, size_t member, struct job *job);

/* Waits until every job is done. The decode context is then the caller's to use. */
void thread_pool_drain(struct thread_pool *pool);

/* The same, for sideband that is later than all the trace so far, and so need not wait for jobs
 * that have not started. Where such sideband lies between all chunks, a drain for each would leave
 * one thread working. So jobs are now held back until there are many, and meanwhile this returns at
 * once. When they start does not depend on the size of the pool. */
void thread_pool_pause(struct thread_pool *pool);

/* Does every job, has the members sort their counts side by side, and then does worker_collect()
 * for each member. */
void thread_pool_collect(struct thread_pool *pool, struct count_lists *counts,
			 struct statistics *stats);

#endif
