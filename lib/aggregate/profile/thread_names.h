/* The names of threads, from task records. A zeroed list is empty. */
#ifndef AGGREGATE_PROFILE_THREAD_NAMES_H
#define AGGREGATE_PROFILE_THREAD_NAMES_H

#include "base/names.h"
#include "record/record.h"

struct thread_names {
	struct table table;
	struct names texts; /* of a stream's list */
};

/* A later name replaces an earlier one. Call record_check() afterwards. */
void thread_names_load(struct thread_names *names, const struct record *task);

/* Drops the threads that exited before the time. */
void thread_names_forget(struct thread_names *names, uint64_t time);

/* Adds `stream` to `sum`, whose texts are shared through `texts`, with a result that does not
 * depend on the order of the streams. */
void thread_names_merge(struct thread_names *sum, const struct thread_names *stream,
			struct names *texts);

const char *thread_names_get(const struct thread_names *names, int32_t tid); /* or NULL */
void thread_names_free(struct thread_names *names);

#endif
