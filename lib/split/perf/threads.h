/* Which process each thread belongs to, for threads that no task record introduces in time. */
#ifndef SPLIT_PERF_THREADS_H
#define SPLIT_PERF_THREADS_H

#include "base/table.h"

struct perf_thread {
	struct {
		int32_t pid, tid;
	} key;
	uint64_t time; /* of its first mention */
	bool introduced;
};

struct perf_threads {
	struct table mentions; /* struct perf_thread */
	size_t last;	       /* a guess at the next one's index, since samples come in runs */
	struct table known;    /* the process that the output has last given each thread */
	size_t exited;	       /* of those */
	uint64_t completed;    /* the time of the last perf_threads_complete() */
};

struct perf_threads perf_threads_new(void);
void perf_threads_free(struct perf_threads *threads);

/* `introduced` is for a record that becomes a task record itself. */
void perf_threads_mention(struct perf_threads *threads, int32_t pid, int32_t tid, uint64_t time,
			  bool introduced);

/* Calls `introduce` for each thread up to a time that needs a task record, with the time for it. */
void perf_threads_complete(struct perf_threads *threads, uint64_t until,
			   void (*introduce)(void *context, const struct perf_thread *thread),
			   void *context);

void perf_threads_exit(struct perf_threads *threads, int32_t tid);
/* Forgets the threads that have exited, once there are enough. */
void perf_threads_forget(struct perf_threads *threads);

#endif
