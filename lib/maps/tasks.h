/* The user half of the address spaces: every thread and process, through time. */
#ifndef MAPS_TASKS_H
#define MAPS_TASKS_H

#include "base/names.h"
#include "maps/process.h"
#include "maps/threads.h"

struct numbered_process {
	int32_t key;
	struct process *process;
};

typedef VEC(struct pid_interval) pid_intervals;

/* It points into itself, and so is never copied. */
struct tasks {
	struct images *images;
	struct timelines all;
	struct ancestry ancestry;
	struct threads threads;
	struct names comms;

	struct table processes; /* struct numbered_process */
	struct arena arena;
	size_t mapping_processes;
	int32_t last_mapping_pid;

	pid_intervals scratch;
	struct table summaries; /* see reuse.h */
	size_t summarised;	/* maps in those */

	/* See forget.c. */
	uint64_t forgotten_until, next_forgotten;
	size_t entries_kept;
};

struct tasks *tasks_new(struct images *images);
void tasks_free(struct tasks *tasks);

int tasks_read(struct tasks *tasks, const struct record *task, struct error *error);
void tasks_add_map(struct tasks *tasks, int32_t pid, int32_t tid, bool is_data,
		   struct timeline_entry map);

const struct process *tasks_find_process(const struct tasks *tasks, int32_t pid); /* or NULL */
struct process *tasks_add_process(struct tasks *tasks, int32_t pid);

struct tid_lifetime tasks_lifetime(const struct tasks *tasks, int32_t tid, uint64_t time);

/* Appends the processes that the thread id was in, as far as `last` or the end of `when`. */
void tasks_list_pid_intervals(const struct tasks *tasks, int32_t tid, struct interval when,
			      uint64_t last, pid_intervals *list);

/* The code at an address for a thread. */
struct map_lookup tasks_code(struct tasks *tasks, int32_t tid, struct interval when,
			     uint64_t address, struct interval *lasts);

/* Shortens `*lasts`, from the last tasks_code(), to exclude any change to the span. */
void tasks_limit_time(const struct tasks *tasks, struct span span, struct interval when,
		      struct interval *lasts);

/* Nothing will be asked about times before `time`. Returns the tasks to go on with: the same, or,
 * once that is worth its cost, new ones without the past, for which the old are freed. */
struct tasks *tasks_forget(struct tasks *tasks, uint64_t time);
bool tasks_are_worth_forgetting(const struct tasks *tasks);

#endif
