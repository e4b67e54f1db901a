/* Lets all the decoder's threads work for the stacks, which must see the trace in order.
 *
 * Following the code needs no stack, so each thread does that for its own jobs, and logs only what
 * stacks care about (log_writer.h). One reader applies the logs in the order in which the jobs were
 * numbered, so the result is the same on any number of threads. A writer that is far ahead waits.
 * The reader never waits for such a one: a thread does its jobs in order too, so the earliest job
 * is always the one that its thread is on. */
#ifndef DECODE_CALLSTACK_EVENT_LOG_H
#define DECODE_CALLSTACK_EVENT_LOG_H

#include "decode/callstack/stacks.h"

struct event_log;

/* With more than one thread to write it, the reader gets a thread of its own. `*threads` becomes 1
 * if there is none to be had. */
struct event_log *event_log_new(struct stacks *stacks, const struct shared_finder *finder,
				size_t *threads);
void event_log_free(struct event_log *log);

/* A sink for one more thread. The jobs of all must be numbered from 0. */
struct sink event_log_add_writer(struct event_log *log);

/* While no job is in progress: waits until all that was logged has reached the stacks. */
void event_log_drain(struct event_log *log);

#endif
