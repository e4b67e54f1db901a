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
	struct table table;
};

struct perf_threads perf_threads_new(void);
void perf_threads_free(struct perf_threads *threads);

/* `introduced` is for a record that becomes a task record itself. */
void perf_threads_mention(struct perf_threads *threads, int32_t pid, int32_t tid, uint64_t time,
			  bool introduced);

/* Calls `introduce` for each thread that needs a task record, with the time for it. */
void perf_threads_complete(struct perf_threads *threads,
			   void (*introduce)(void *context, const struct perf_thread *thread),
			   void *context);

#endif
