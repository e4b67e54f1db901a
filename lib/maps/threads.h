/* Which process a thread id belonged to, and what it was called. */
#ifndef MAPS_THREADS_H
#define MAPS_THREADS_H

#include "base/table.h"
#include "maps/maps.h"
#include "maps/timeline.h"

/* An event's address is its kind, so that a search can choose kinds, and its value is the pid.
 * A name's `what` is the text or, if that is NULL, its value is the parent's tid. */
struct thread {
	int32_t key;
	struct timeline events, names;
};

struct threads {
	struct timelines *all;
	struct table by_tid;
	struct table inherited;	  /* the names that forks are known to have taken */
	uint64_t inherited_until; /* the time of the latest of those forks */
};

enum thread_event { THREAD_FORKED, THREAD_EXITED, THREAD_SEEN };

void threads_init(struct threads *threads, struct timelines *all);
void threads_free(struct threads *threads);

void threads_note(struct threads *threads, enum thread_event event, int32_t tid, int32_t pid,
		  uint64_t time);

/* `comm` must last; if it is NULL the thread takes the name that `parent_tid` has then. */
void threads_name(struct threads *threads, int32_t tid, const char *comm, int32_t parent_tid,
		  uint64_t time);

const char *threads_comm(struct threads *threads, int32_t tid, uint64_t time);

/* The time for which a thread id belonged to one process. */
struct tid_lifetime {
	int32_t pid;
	struct interval when;
	bool exited; /* before the time that was asked about */
	bool unborn; /* the id is first heard of in the fork that ends this lifetime */
};

struct tid_lifetime threads_lifetime(const struct threads *threads, int32_t tid, uint64_t time);

#endif
