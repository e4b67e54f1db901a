/* The filters by process, thread, name, CPU and time: their options and the select record. */
#ifndef RECORD_SELECTION_H
#define RECORD_SELECTION_H

#include "base/cli.h"
#include "record/writer.h"

struct id_filter {
	bool given; /* else every id passes */
	VEC(int32_t) ids;
};

struct comm_filter {
	bool given; /* else every name passes */
	VEC(char *) names;
};

struct time_filter {
	bool given;
	uint64_t from, until; /* both included */
};

/* A zeroed selection keeps everything. */
struct selection {
	struct id_filter pids, tids, cpus, exclude_pids;
	struct comm_filter comms;
	struct time_filter time;
	bool exclude_perf;
};

/* --pid, --tid, --comm, --cpu, --time and --exclude-perf. */
struct cli_group selection_cli(struct selection *options);

/* For an option that is a length of time: a uint64_t of nanoseconds, from seconds. */
int selection_parse_seconds(void *value, const char *text, struct error *error);

/* The selection for one stream, whose recorder is `recorder_pid` (-1: unknown). Free it. */
struct selection selection_for_stream(const struct selection *options, int32_t recorder_pid);
void selection_free(struct selection *selection);

/* Narrows the selection to what a select record keeps too. */
int selection_read(const struct record *record, struct selection *selection, struct error *error);
/* Writes nothing if everything is kept. */
void selection_write(struct writer *writer, const struct selection *selection);

bool selection_keeps_all(const struct selection *selection);
/* An unknown id is -1, which no --pid, --tid or --cpu keeps. */
bool selection_keeps_task(const struct selection *selection, int32_t pid, int32_t tid);
/* An unknown name is NULL, which no --comm keeps. */
bool selection_keeps_comm(const struct selection *selection, const char *comm);
bool selection_keeps_cpu(const struct selection *selection, int32_t cpu);
/* True if any of the interval is selected. */
bool selection_keeps_time(const struct selection *selection, uint64_t from, uint64_t until);

#endif
