#include "decode/flow/run_log.h"

#include "base/huge_pages.h"
#include "base/number.h"
#include "decode/trace_stream.h"

/* A longer one finds longer repeats, and misses the cache more. */
enum { RUN_LOG_LIMIT = 1 << 15 };

enum { SPARE_ENTRIES = 16 }; /* for runs that cross an end */

/* With fewer runs for each lookup, the mispredicted end of each repeat costs more than it saves. */
enum { RUNS_PER_LOOKUP = 4, RUNS_PER_REVIEW = 256, LONGEST_PAUSE = 32 };

static void review(struct run_log *log)
{
	const size_t runs = log->count - log->count_at_review;

	if (runs < RUNS_PER_REVIEW)
		return;
	if (runs >= RUNS_PER_LOOKUP * log->lookups) {
		log->pause_length = 0;
	} else {
		/* The first three in a row cause no pause, since the log may be new. */
		log->pause = log->pause_length / 4;
		log->pause_length =
			(uint32_t)min_u64(2 * log->pause_length + 1, 4 * (uint64_t)LONGEST_PAUSE);
	}
	log->count_at_review = log->count;
	log->lookups = 0;
}

bool run_log_prepare(struct run_log *log, struct trace_stream *trace, const uint8_t *at,
		     size_t size, const uint8_t *end)
{
	/* A run has two bytes or more, and a stop may follow each that begins in the stretch. */
	const size_t needed = size + SPARE_ENTRIES;

	review(log);
	if (log->pause) {
		log->pause--;
		return false;
	}
	if (!log->runs)
		log->runs = large_table_new(RUN_LOG_LIMIT * sizeof *log->runs);
	if (!trace->regions_are_logged || log->count + needed > RUN_LOG_LIMIT)
		run_log_clear(log);
	if (!log->count)
		log->bytes = at;
	log->end =
		at + min_u64((size_t)(end - at), size + 2 * (RUN_LOG_LIMIT - log->count - needed));
	trace->regions_are_logged = true;
	return true;
}

void run_log_free(struct run_log *log)
{
	large_table_free(log->runs, RUN_LOG_LIMIT * sizeof *log->runs);
}
