/* Whose an SPE record is. Its context packet gives only a tid, and most recordings have none. */
#ifndef SPLIT_PERF_SPE_TASKS_H
#define SPLIT_PERF_SPE_TASKS_H

#include "split/perf/events.h"
#include "split/perf/scan.h"

struct spe_tasks {
	struct table by_cpu, by_tid;
	bool system_wide;
};

struct spe_tasks spe_tasks_new(void);
void spe_tasks_free(struct spe_tasks *tasks);

/* Learns from a COMM, FORK, SWITCH or ITRACE_START record, in any order; ignores the others. */
void spe_tasks_note(struct spe_tasks *tasks, const struct perf_events *events,
		    const struct perf_record *record);

/* Sets the pid and the tid of the thread that ran on the origin's CPU at its time, if known. */
bool spe_tasks_find_running(struct spe_tasks *tasks, struct perf_origin *origin);

/* No later record of this CPU is from before the time. */
void spe_tasks_forget(struct spe_tasks *tasks, int32_t cpu, uint64_t time);

/* The process that a thread belonged to, or -1. */
int32_t spe_tasks_pid(struct spe_tasks *tasks, int32_t tid, uint64_t time);

#endif
