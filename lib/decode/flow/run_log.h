/* The runs that were counted last, in order, each with its bytes of trace.
 *
 * What followed a run the last time mostly follows it again: for 20 runs or more in an interpreter,
 * and for about 5 in a compiler. So after a lookup, the trace is compared with what comes next in
 * the log, as an LZ77 compressor would do. Equal bytes from an equal state are the same run, which
 * needs no decoding and no lookup. It is logged again, so that longer repeats build up.
 *
 * The log has addresses, so it lasts only as long as one trace stream's regions. It is not for
 * trace with a return stack, which would be part of the state. */
#ifndef DECODE_FLOW_RUN_LOG_H
#define DECODE_FLOW_RUN_LOG_H

#include "arm/plain_address.h"
#include "base/number.h"
#include "decode/flow/run_table.h"

struct trace_stream;

struct logged_run {
	uint64_t bytes[2]; /* zeros after `size` */
	uint64_t address;  /* the newest, after the run */
	uint32_t place;	   /* an offset in the run table */
	uint8_t size;
	bool closed;
	uint8_t match; /* as in struct address_form */
};

struct run_log {
	struct logged_run *runs; /* NULL until it is needed */
	size_t count;
	const struct trace_stream *owner;
	size_t lookups, count_at_review; /* since the last review, and at it */
	uint32_t pause, pause_length;	 /* in stretches of trace */
};

/* Before each stretch of trace. False if that should do without the log. */
bool run_log_prepare(struct run_log *log, struct trace_stream *trace, size_t bytes);
void run_log_free(struct run_log *log);

static inline void run_log_clear(struct run_log *log)
{
	log->count = log->count_at_review = log->lookups = 0;
}

/* A place in the trace and in the log. A run may begin before `end`, with 16 bytes to read. */
struct log_cursor {
	const uint8_t *at, *end;
	struct address_history history;
	struct logged_run *next; /* the end of the log */
};

/* For each size, the ones that keep so many bytes of two words. */
extern const uint64_t logged_run_masks[16][2];

/* Logs a run that was looked up, and that the cursor has passed. Returns the time before, if the
 * log has it with the same address. */
INLINE const struct logged_run *run_log_add(struct run_log *log, struct log_cursor *cursor,
					    const char *table, struct counted_run *run, size_t size,
					    uint8_t match)
{
	const struct logged_run *earlier = log->runs + run->logged;
	struct logged_run *logged = cursor->next++;

	logged->bytes[0] = load_u64(cursor->at - size) & logged_run_masks[size][0];
	logged->bytes[1] = load_u64(cursor->at - size + 8) & logged_run_masks[size][1];
	logged->address = cursor->history.newest;
	logged->place = (uint32_t)((char *)run - table);
	logged->size = (uint8_t)size;
	logged->closed = run->view != RUN_IS_OPEN;
	logged->match = match;
	run->logged = (uint32_t)(logged - log->runs);
	log->lookups++;
	return earlier < logged && earlier->place == logged->place &&
			       earlier->address == logged->address
		       ? earlier
		       : NULL;
}

/* For when something else comes next: adds an entry that no trace is equal to. */
INLINE void run_log_stop(struct run_log *log, struct log_cursor *cursor)
{
	*cursor->next = (struct logged_run){.bytes = {1}, .place = UINT32_MAX};
	log->count = (size_t)(cursor->next + 1 - log->runs);
}

INLINE struct counted_run *logged_run_in(char *table, const struct logged_run *logged)
{
	return (struct counted_run *)(table + logged->place);
}

INLINE bool logged_run_comes_next(const struct log_cursor *cursor, const struct logged_run *run)
{
	const uint64_t *mask = logged_run_masks[run->size];

	return cursor->at < cursor->end &&
	       !(((load_u64(cursor->at) & mask[0]) ^ run->bytes[0]) |
		 ((load_u64(cursor->at + 8) & mask[1]) ^ run->bytes[1]));
}

INLINE void logged_run_repeat(struct log_cursor *cursor, const struct logged_run *run, char *table,
			      uint32_t weight)
{
	logged_run_in(table, run)->count += weight;
	cursor->at += run->size;
	*cursor->next++ = *run;
}

INLINE const struct logged_run *closed_run_before(const struct logged_run *run)
{
	while (!(--run)->closed)
		continue;
	return run;
}

/* Counts the runs after `earlier` while the trace has them again, and returns the last, which may
 * be `earlier`'s own. `base` follows their addresses. */
INLINE struct counted_run *run_log_repeat(struct log_cursor *cursor,
					  const struct logged_run *earlier, char *table,
					  uint32_t weight, uint64_t *base)
{
	struct address_history *history = &cursor->history;
	const struct logged_run *run = earlier + 1, *closed = NULL;
	size_t addresses = 0;

	/* The two older addresses may differ from then, until new ones have pushed them out. */
	for (; addresses < ADDRESS_HISTORY - 1 && logged_run_comes_next(cursor, run); run++) {
		const uint64_t named = run->match == 1 ? history->older : history->oldest;

		if (UNLIKELY((run->match != 0) & (named != run->address)))
			break;
		logged_run_repeat(cursor, run, table, weight);
		if (LIKELY(run->closed)) {
			address_history_push(history, run->address);
			closed = run;
			addresses++;
		}
	}
	if (addresses == ADDRESS_HISTORY - 1) {
		for (; logged_run_comes_next(cursor, run); run++)
			logged_run_repeat(cursor, run, table, weight);
		closed = closed_run_before(run);
		*history = (struct address_history){closed->address, closed[-1].address,
						    closed_run_before(closed)[-1].address};
	}
	if (closed)
		*base = closed->address - logged_run_in(table, closed)->offset;
	return logged_run_in(table, run - 1);
}

#endif
