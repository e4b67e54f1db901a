/* The AUX rings: AUX records say what was traced when, and AUXTRACE records hold the bytes. */
#ifndef SPLIT_PERF_RINGS_H
#define SPLIT_PERF_RINGS_H

#include "split/perf/events.h"
#include "split/perf/inflate.h"
#include "split/perf/scan.h"

/* A stretch of a ring that the recorder copied out. */
struct perf_buffer {
	uint64_t offset; /* in all the bytes that ever went through the ring */
	struct file_extent bytes;
};

struct perf_ring {
	struct perf_ring_key {
		int32_t cpu, tid; /* one of them is -1 */
	} key;
	VEC(struct perf_buffer) buffers;
	bool announced; /* it has AUX records */
};

/* An ITRACE_START record, or an AUX record, which announces a chunk. */
struct perf_mark {
	struct perf_origin origin;
	uint64_t order;
	uint64_t offset, size, flags;
	uint64_t start_time;
	uint32_t ring;
	int32_t session;
	bool starts;  /* it is an ITRACE_START */
	bool runs_on; /* the ring makes another chunk before its next start */
};

struct perf_rings {
	struct table table;
	VEC(struct perf_mark) marks;
	uint64_t stored_bytes;
	uint64_t unannounced_bytes, overlaps; /* found by perf_rings_pair() */

	int spool; /* a temporary file of the buffers that were compressed, or -1 */
	uint64_t spool_size, undecompressed;
	struct perf_inflater inflater; /* for the owner to set */
};

struct perf_rings perf_rings_new(void);
void perf_rings_free(struct perf_rings *rings);

/* Takes an AUX or ITRACE_START record, and returns whose it is. */
struct perf_origin perf_rings_read_mark(struct perf_rings *rings, const struct perf_events *events,
					struct perf_record *record, uint64_t order);
int perf_rings_read_buffer(struct perf_rings *rings, struct perf_record *record,
			   struct error *error);

/* After the last record: gives each mark its ring, and makes each ring's buffers, and its chunks,
 * disjoint. The buffers of a ring without AUX records become chunks of their own. */
int perf_rings_pair(struct perf_rings *rings, bool snapshot, struct error *error);

/* The number in the file of the first mark; UINT64_MAX if there is none. */
uint64_t perf_rings_first_order(const struct perf_rings *rings);
/* True if all the trace of a thread went through one ring, so that file order is time order. */
bool perf_rings_are_ordered(const struct perf_rings *rings);

/* Sorts the marks by time, and gives each chunk its session and the earliest time it can hold. */
void perf_rings_date(struct perf_rings *rings);

/* The last buffer that starts at or before the offset, or else the first. */
size_t perf_ring_find(const struct perf_ring *ring, uint64_t offset);

#endif
