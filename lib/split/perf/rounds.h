/* perf's ordering rule. The recorder empties its rings one after another, and writes a
 * FINISHED_ROUND record after each pass. A record that it misses in one pass it gets in the next,
 * so by the end of a round it has written all that is no later than the latest of the round before.
 */
#ifndef SPLIT_PERF_ROUNDS_H
#define SPLIT_PERF_ROUNDS_H

#include "base/number.h"

/* Zeroed, no record has come. */
struct perf_rounds {
	uint64_t latest, latest_before;
};

static inline void perf_rounds_note(struct perf_rounds *rounds, uint64_t time)
{
	rounds->latest = max_u64(rounds->latest, time);
}

/* For a FINISHED_ROUND record: the time up to which the recording is complete. UINT64_MAX is left
 * for its end. */
static inline uint64_t perf_rounds_finish(struct perf_rounds *rounds)
{
	const uint64_t complete = min_u64(rounds->latest_before, UINT64_MAX - 1);

	rounds->latest_before = rounds->latest;
	return complete;
}

#endif
