/* The names of threads, from task records. A zeroed list is empty. */
#ifndef AGGREGATE_PROFILE_THREAD_NAMES_H
#define AGGREGATE_PROFILE_THREAD_NAMES_H

#include "base/names.h"
#include "record/record.h"

struct thread_names {
	struct table table;
};

/* A later name replaces an earlier one. Texts are shared through `texts`. Call record_check()
 * afterwards. */
void thread_names_load(struct thread_names *names, const struct record *task, struct names *texts);

/* Empties `stream` into `sum`, with a result that does not depend on the order of the streams. */
void thread_names_merge(struct thread_names *sum, struct thread_names *stream);

const char *thread_names_get(const struct thread_names *names, int32_t tid); /* or NULL */
void thread_names_free(struct thread_names *names);

#endif
