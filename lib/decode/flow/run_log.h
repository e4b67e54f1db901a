/* The runs that were counted last, in order, each with where its bytes of trace end.
 *
 * What followed a run the last time mostly follows it again: for 20 runs or more in an interpreter,
 * and for about 5 in a compiler. So after a lookup, the trace is compared with what followed then,
 * as an LZ77 compressor would do. Equal bytes from an equal state are the same runs, which need no
 * decoding and no lookup. They are logged again, so that longer repeats build up.
 *
 * The log has addresses and points into the trace, so it lasts only for one feed() of the engine,
 * and as long as the regions. It is not for trace with a return stack, which would be part of the
 * state. */
#ifndef DECODE_FLOW_RUN_LOG_H
#define DECODE_FLOW_RUN_LOG_H

#include "arm/plain_address.h"
#include "base/common_prefix.h"
#include "base/number.h"
#include "decode/flow/run_table.h"

struct trace_stream;

struct logged_run {
	uint64_t address; /* the newest, after the run */
	uint32_t place;	  /* an offset in the run table */
	/* From the top down: the end of its bytes, as an offset from the log's `bytes`; `match`, as
	 * in struct address_form; and whether it is closed. */
	uint32_t end_and_form;
} __attribute__((aligned(16)));

enum { LOGGED_FORM_BITS = 3 };

struct run_log {
	struct logged_run *runs; /* NULL until it is needed */
	size_t count;
	const uint8_t *bytes;		 /* in one feed(), so offsets from it are small */
	const uint8_t *end;		 /* of the trace that there is room to log */
	size_t lookups, count_at_review; /* since the last review, and at it */
	uint32_t pause, pause_length;	 /* in stretches of trace */
};

/* Before each stretch of trace, which is the first `size` of the bytes up to `end`. False if that
 * should do without the log. */
bool run_log_prepare(struct run_log *log, struct trace_stream *trace, const uint8_t *at,
		     size_t size, const uint8_t *end);
void run_log_free(struct run_log *log);

static inline void run_log_clear(struct run_log *log)
{
	log->count = log->count_at_review = log->lookups = 0;
}

/* A place in the trace and in the log. */
struct log_cursor {
	const uint8_t *at;
	struct address_history history;
	struct logged_run *next; /* the end of the log */
};

/* Logs a run that was looked up, and that the cursor has passed. Returns the time before, if the
 * log has it with the same address. */
INLINE const struct logged_run *run_log_add(struct run_log *log, struct log_cursor *cursor,
					    const char *table, struct counted_run *run,
					    uint8_t match)
{
	const struct logged_run *earlier = log->runs + run->logged;
	struct logged_run *logged = cursor->next++;

	logged->address = cursor->history.newest;
	logged->place = (uint32_t)((char *)run - table);
	logged->end_and_form = (uint32_t)(cursor->at - log->bytes) << LOGGED_FORM_BITS |
			       match << 1 | (run->view != RUN_IS_OPEN);
	run->logged = (uint32_t)(logged - log->runs);
	log->lookups++;
	return earlier < logged && earlier->place == logged->place &&
			       earlier->address == logged->address
		       ? earlier
		       : NULL;
}

/* For when something else comes next: adds an entry that no repeat reaches the end of. */
INLINE void run_log_stop(struct run_log *log, struct log_cursor *cursor)
{
	*cursor->next = (struct logged_run){.place = UINT32_MAX, .end_and_form = UINT32_MAX};
	log->count = (size_t)(cursor->next + 1 - log->runs);
}

INLINE struct counted_run *logged_run_in(char *table, const struct logged_run *logged)
{
	return (struct counted_run *)(table + logged->place);
}

INLINE uint32_t logged_run_end(const struct logged_run *run)
{
	return run->end_and_form >> LOGGED_FORM_BITS;
}

INLINE bool logged_run_is_closed(const struct logged_run *run)
{
	return run->end_and_form & 1;
}

/* False if its packet names an older address by its place, and another one is there now. */
INLINE bool logged_run_fits(const struct logged_run *run, const struct address_history *history)
{
	const unsigned match = run->end_and_form >> 1 & 3;

	return !match | ((match == 1 ? history->older : history->oldest) == run->address);
}

/* Counts it, and logs it with its end moved on. */
INLINE void logged_run_repeat(struct log_cursor *cursor, const struct logged_run *run, char *table,
			      uint32_t weight, uint32_t distance)
{
	typedef uint32_t words __attribute__((vector_size(sizeof *run), may_alias));
	struct counted_run *counted = logged_run_in(table, run);

	*(words *)cursor->next++ =
		*(const words *)run + (words){0, 0, 0, distance << LOGGED_FORM_BITS};
	counted->count += weight;
}

INLINE const struct logged_run *closed_run_before(const struct logged_run *run)
{
	while (!logged_run_is_closed(--run))
		continue;
	return run;
}

/* Counts the runs after `earlier` while the trace has them again, and returns the last, which may
 * be `earlier`'s own. `base` follows their addresses. */
INLINE struct counted_run *run_log_repeat(const struct run_log *log, struct log_cursor *cursor,
					  const struct logged_run *earlier, char *table,
					  uint32_t weight, uint64_t *base)
{
	const uint8_t *then = log->bytes + logged_run_end(earlier);
	const uint32_t distance = (uint32_t)(cursor->at - then);
	const size_t equal = common_prefix(
		then, cursor->at, cursor->at < log->end ? (size_t)(log->end - cursor->at) : 0);
	const uint32_t too_far = (uint32_t)(logged_run_end(earlier) + equal + 1)
				 << LOGGED_FORM_BITS;
	struct address_history *history = &cursor->history;
	const struct logged_run *run = earlier + 1, *closed = NULL;
	size_t addresses = 0;

	/* The two older addresses may differ from then, until new ones have pushed them out. */
	for (; addresses < ADDRESS_HISTORY - 1 && run->end_and_form < too_far &&
	       LIKELY(logged_run_fits(run, history));
	     run++) {
		logged_run_repeat(cursor, run, table, weight, distance);
		if (LIKELY(logged_run_is_closed(run))) {
			address_history_push(history, run->address);
			closed = run;
			addresses++;
		}
	}
	if (addresses == ADDRESS_HISTORY - 1) {
		for (; run->end_and_form < too_far; run++)
			logged_run_repeat(cursor, run, table, weight, distance);
		closed = closed_run_before(run);
		*history = (struct address_history){closed->address, closed[-1].address,
						    closed_run_before(closed)[-1].address};
	}
	cursor->at = log->bytes + logged_run_end(run - 1) + distance;
	if (closed)
		*base = closed->address - logged_run_in(table, closed)->offset;
	return logged_run_in(table, run - 1);
}

#endif
