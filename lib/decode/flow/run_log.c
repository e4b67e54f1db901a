#include "decode/flow/run_log.h"

#include "base/huge_pages.h"
#include "base/number.h"
#include "decode/trace_stream.h"

/* A longer one finds longer repeats, and misses the cache more. */
enum { RUN_LOG_LIMIT = 1 << 15 };

/* With fewer runs for each lookup, the mispredicted end of each repeat costs more than it saves. */
enum { RUNS_PER_LOOKUP = 4, RUNS_PER_REVIEW = 256, LONGEST_PAUSE = 32 };

#define LOW(size) {UINT64_MAX >> (64 - 8 * (size)), 0}
#define HIGH(size) {UINT64_MAX, UINT64_MAX >> (128 - 8 * (size))}

const uint64_t logged_run_masks[16][2] = {{0, 0},   LOW(1),   LOW(2),	LOW(3),	 LOW(4),   LOW(5),
					  LOW(6),   LOW(7),   LOW(8),	HIGH(9), HIGH(10), HIGH(11),
					  HIGH(12), HIGH(13), HIGH(14), HIGH(15)};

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

bool run_log_prepare(struct run_log *log, struct trace_stream *trace, size_t bytes)
{
	review(log);
	if (log->pause) {
		log->pause--;
		return false;
	}
	if (!log->runs)
		log->runs = large_table_new(RUN_LOG_LIMIT * sizeof *log->runs);
	/* A run has two bytes or more, and a stop may follow each. */
	if (log->owner != trace || !trace->regions_are_logged ||
	    log->count + bytes + 2 > RUN_LOG_LIMIT)
		run_log_clear(log);
	log->owner = trace;
	trace->regions_are_logged = true;
	return true;
}

void run_log_free(struct run_log *log)
{
	large_table_free(log->runs, RUN_LOG_LIMIT * sizeof *log->runs);
}
