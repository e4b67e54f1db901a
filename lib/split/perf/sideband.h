/* Tasks, maps and pokes: gathered in file order, and written in time order. */
#ifndef SPLIT_PERF_SIDEBAND_H
#define SPLIT_PERF_SIDEBAND_H

#include "split/perf/binaries.h"
#include "split/perf/sample_sum.h"
#include "split/perf/threads.h"

enum perf_change_kind {
	PERF_CHANGE_KERNEL, /* first among equal times, because modules may lie inside its map */
	PERF_CHANGE_MODULE,
	PERF_CHANGE_MAP,
	PERF_CHANGE_KERNEL_CODE,
	PERF_CHANGE_POKE,
	PERF_CHANGE_FORK,
	PERF_CHANGE_EXEC,
	PERF_CHANGE_COMM,
	PERF_CHANGE_EXIT,
};

/* Small, since there may be millions. */
struct perf_change {
	uint64_t time, order;
	int32_t pid, tid;
	uint32_t name; /* a path, a thread's name or a symbol */
	uint8_t kind;
	bool data, jit, synthetic;
	union {
		struct {
			uint64_t addr, size, offset;
			uint32_t build_id;
		} map;
		struct {
			int32_t pid, tid;
		} parent;
		struct {
			uint64_t addr;
			const uint8_t *bytes; /* old, then new */
			uint16_t old_size, new_size;
		} poke;
	};
};

struct perf_sideband {
	VEC(struct perf_change) changes;
	struct perf_binaries *binaries;
	struct perf_threads threads;
	struct arena pokes;
	size_t names_kept; /* by the last perf_sideband_forget() */
};

struct perf_sideband perf_sideband_new(struct perf_binaries *binaries);
void perf_sideband_free(struct perf_sideband *sideband);

/* Takes an MMAP, MMAP2, KSYMBOL, TEXT_POKE, COMM, FORK, EXIT or SWITCH record.
 * `order` is its number in the file. Returns its time. */
uint64_t perf_sideband_read(struct perf_sideband *sideband, const struct perf_events *events,
			    struct perf_record *record, uint64_t order);

/* True for a map, poke, fork or exec. */
bool perf_change_is_of_code(const struct perf_change *change);

/* Frees the names and bytes of the changes that were written, once there are enough. */
void perf_sideband_forget(struct perf_sideband *sideband);

/* The one process called perf that was running from the start, or -1. */
int32_t perf_sideband_find_perf(const struct perf_sideband *sideband);

/* True if a process had different code at one address, or was replaced after `order`. */
bool perf_sideband_replaces_code(const struct perf_sideband *sideband, uint64_t order);

struct perf_machine {
	const char *kcore; /* or NULL */
	bool narrow;	   /* a 32-bit kernel */
	bool order_is_time;
};

/* Writes and drops the changes up to a time. */
void perf_sideband_write(struct perf_sideband *sideband, const struct perf_machine *machine,
			 uint64_t until, struct input *input, struct perf_sums *sums);

#endif
