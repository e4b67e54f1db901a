/* Finds the earliest time that each chunk can hold.
 *
 * An AUX record with bytes drains the sink, so a chunk is later than its ring's previous one. An
 * ITRACE_START since then shows that the tracer was off until that time. But a sink that makes
 * frames may be shared, and hold what any other CPU traced since its own last drain. */
#include "split/perf/rings.h"

#include "base/number.h"

#define NEVER UINT64_MAX

/* Beyond this many rings the others are not consulted, and bounds are only looser. */
enum { NEIGHBOUR_LIMIT = 4096 };

struct ring_clock {
	uint64_t drained; /* the time of the last chunk */
	uint64_t tracing; /* since when it has trace that is not drained, or NEVER */
	int32_t session;
	bool per_cpu;
};

static int compare_times(const void *left, const void *right)
{
	const struct perf_mark *a = left;
	const struct perf_mark *b = right;

	if (a->origin.time != b->origin.time)
		return COMPARE(a->origin.time, b->origin.time);
	if (a->order != b->order)
		return COMPARE(a->order, b->order);
	return a->ring != b->ring ? COMPARE(a->ring, b->ring) : COMPARE(a->offset, b->offset);
}

/* Notes where a ring makes a chunk without a new start: after a chunk, or from the outset. */
static void look_ahead(struct perf_rings *rings, struct ring_clock *clocks)
{
	for (size_t i = rings->marks.count; i--;) {
		struct perf_mark *mark = &rings->marks.items[i];
		struct ring_clock *clock = &clocks[mark->ring];

		mark->runs_on = clock->tracing != NEVER;
		if (mark->starts)
			clock->tracing = NEVER;
		else if (mark->size)
			clock->tracing = 0;
	}
}

static uint64_t earliest_time(const struct perf_mark *mark, const struct ring_clock *clocks,
			      size_t count)
{
	const struct ring_clock *own = &clocks[mark->ring];
	uint64_t earliest = own->tracing;

	if (own->per_cpu && !(mark->flags & PERF_AUX_UNFRAMED)) {
		if (count > NEIGHBOUR_LIMIT)
			return own->drained;
		for (size_t i = 0; i < count && earliest > own->drained; i++)
			earliest = min_u64(earliest, clocks[i].tracing);
	}
	return min_u64(max_u64(earliest, own->drained), mark->origin.time);
}

void perf_rings_date(struct perf_rings *rings)
{
	size_t count = rings->table.count;
	struct ring_clock *clocks = must_calloc(count + 1, sizeof *clocks);
	int32_t sessions = 0;

	for (size_t i = 0; i < count; i++) {
		const struct perf_ring *ring = table_at(&rings->table, i);

		clocks[i] = (struct ring_clock){0, NEVER, -1, ring->key.cpu >= 0};
	}
	VEC_SORT(&rings->marks, compare_times);
	look_ahead(rings, clocks);
	VEC_EACH (mark, &rings->marks) {
		struct ring_clock *clock = &clocks[mark->ring];

		if (mark->starts) {
			clock->session = sessions;
			sessions += sessions < INT32_MAX;
			clock->tracing = min_u64(clock->tracing, mark->origin.time);
		} else if (mark->size) {
			mark->session = clock->session;
			mark->start_time = earliest_time(mark, clocks, count);
			clock->drained = mark->origin.time;
			clock->tracing = mark->runs_on ? mark->origin.time : NEVER;
		}
	}
	free(clocks);
}
