/* The AUX rings: AUX records say what was traced when, and AUXTRACE records hold the bytes. */
#ifndef SPLIT_PERF_RINGS_H
#define SPLIT_PERF_RINGS_H

#include "split/perf/events.h"
#include "split/perf/scan.h"

#define PERF_NEVER UINT64_MAX

/* In place of the one thread that ran on a CPU. */
enum { PERF_NO_THREAD = 0, PERF_ANY_THREAD = -1 };

/* A stretch of a ring that the recorder copied out. */
struct perf_buffer {
	uint64_t offset; /* in all the bytes that ever went through the ring */
	uint64_t order;	 /* grows with each buffer that is read */
	struct file_extent bytes;
	struct buffer memory; /* that holds them, if they came through a pipe */
};

/* How far the dating of a ring's chunks has come. */
struct perf_ring_clock {
	uint64_t drained; /* the time of the last chunk */
	uint64_t tracing; /* since when it has trace that is not drained, or PERF_NEVER */
	int32_t session;
	int32_t tid;	      /* whose that trace is */
	bool started, filled; /* a start has come since that chunk; that chunk filled the sink */
	bool chunk_is_next;   /* while looking ahead */
	bool has_next;
};

struct perf_ring {
	struct perf_ring_key {
		int32_t cpu, tid; /* one of them is -1 */
	} key;
	VEC(struct perf_buffer) buffers;
	uint64_t stored_end, claimed_end; /* of its buffers, and of the chunks that are paired */
	bool stored, announced;		  /* it has AUXTRACE records; it has AUX records */
	struct perf_ring_clock clock;
};

enum perf_mark_kind {
	PERF_MARK_CHUNK,   /* an AUX record */
	PERF_MARK_START,   /* an ITRACE_START record */
	PERF_MARK_RUNNING, /* another record that shows which thread had the CPU */
};

struct perf_mark {
	struct perf_origin origin;
	uint64_t order;
	uint64_t offset, size, flags;
	uint64_t start_time, next_start_time;
	uint32_t ring;
	int32_t session;
	uint32_t first_cpu_tid, cpu_tid_count; /* in the batch's */
	uint8_t kind;
	bool runs_on; /* the ring makes another chunk before its next start */
	bool is_last; /* of its ring so far, so that `runs_on` is not known */
};

struct perf_rings {
	struct table table;
	size_t stored_rings;
	VEC(struct perf_mark) waiting; /* as they were read */
	VEC(struct perf_mark) marks;   /* the batch that was paired last */
	VEC(struct cpu_tid) cpu_tids;  /* of its chunks */
	struct table running;	       /* by CPU, the thread since its last mark */
	bool cpu_wide, has_switches;   /* for the owner to set */
	int32_t sessions;
	uint64_t next_start_time;	   /* no chunk after that batch starts earlier */
	uint64_t stored_bytes, held_bytes; /* in all, and in memory now */
	VEC(struct buffer) spare_memory;
	uint64_t unannounced_bytes, overlaps; /* found by perf_rings_pair() */

	int spool; /* a temporary file of the buffers that were compressed, or -1 */
	uint64_t spool_size, undecompressed;
	struct decompressor *decompressor;
};

struct perf_rings perf_rings_new(void);
void perf_rings_free(struct perf_rings *rings);

/* Takes an AUX or ITRACE_START record, and returns whose it is. */
struct perf_origin perf_rings_read_mark(struct perf_rings *rings, const struct perf_events *events,
					struct perf_record *record, uint64_t order);
/* Another record showed a thread, or PERF_ANY_THREAD, on a CPU. */
void perf_rings_note_running(struct perf_rings *rings, struct perf_origin origin, uint64_t order);
int perf_rings_read_buffer(struct perf_rings *rings, struct perf_record *record,
			   struct error *error);

/* The latest time, up to `until`, by which every chunk has its bytes. */
uint64_t perf_rings_stored_until(const struct perf_rings *rings, uint64_t until);

/* Makes a batch of the waiting marks up to a time, which is UINT64_MAX after the last record. */
int perf_rings_pair(struct perf_rings *rings, bool snapshot, uint64_t until, struct error *error);

/* Frees the bytes of the chunks that were paired. */
void perf_rings_forget(struct perf_rings *rings);
void perf_rings_drop_buffer(struct perf_rings *rings, struct perf_buffer *buffer);

bool perf_rings_are_per_cpu(const struct perf_rings *rings);

/* The number in the file of the first mark; UINT64_MAX if there is none. */
uint64_t perf_rings_first_order(const struct perf_rings *rings);
/* True if all the trace of a thread went through one ring, so that file order is time order. */
bool perf_rings_are_ordered(const struct perf_rings *rings);

/* Sorts the batch by time, and gives each chunk its session, the earliest time it can hold, and the
 * threads whose trace it is. */
void perf_rings_date(struct perf_rings *rings, uint64_t until);

/* Finds it, or adds it. */
struct perf_ring *perf_rings_add(struct perf_rings *rings, struct perf_ring_key key);

/* The last buffer that starts at or before the offset, or else the first. */
size_t perf_ring_find(const struct perf_ring *ring, uint64_t offset);

#endif
