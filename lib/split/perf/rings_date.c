/* Finds the earliest time that each chunk can hold, and whose trace it is.
 *
 * An AUX record with bytes drains the sink, so a chunk is later than its ring's previous one. An
 * ITRACE_START since then shows that the tracer was off until that time. But a sink that makes
 * frames may be shared, and hold what any other CPU traced since its own last drain.
 *
 * Whether a tracer ran on after a chunk shows only in its ring's next mark. For the last chunk of a
 * batch that has yet to be read, so the drivers' habit stands in until then: they go on after the
 * sink filled, and otherwise drain it because the tracer stopped.
 *
 * In a pid namespace, or on a kernel without them, trace has no context ids. But what a CPU traced
 * between two drains is one thread's if all its starts, switches and AUX records name that thread.
 * Where all threads are traced, only switch records can show that no other came between. */
#include "split/perf/rings.h"

#include "base/number.h"

/* Beyond this many rings the others are not consulted, and bounds are only looser. */
enum { NEIGHBOUR_LIMIT = 4096 };

DEFINE_ORDER(compare_times, struct perf_mark, origin.time, order, ring, offset)

static struct perf_ring_clock *clock_of(const struct perf_rings *rings, size_t ring)
{
	return &((struct perf_ring *)table_at(&rings->table, ring))->clock;
}

/* Notes where a ring makes a chunk without a new start: after a chunk, or from the outset. */
static void look_ahead(struct perf_rings *rings, bool is_final)
{
	TABLE_EACH (struct perf_ring, ring, &rings->table) {
		ring->clock.chunk_is_next = false;
		ring->clock.has_next = is_final;
	}
	for (size_t i = rings->marks.count; i--;) {
		struct perf_mark *mark = &rings->marks.items[i];
		struct perf_ring_clock *clock = clock_of(rings, mark->ring);

		mark->runs_on = clock->chunk_is_next;
		mark->is_last = !clock->has_next;
		if (mark->kind == PERF_MARK_START || mark->size) {
			clock->chunk_is_next = mark->kind == PERF_MARK_CHUNK;
			clock->has_next = true;
		}
	}
	TABLE_EACH (struct perf_ring, ring, &rings->table)
		if (ring->clock.has_next && !ring->clock.started)
			ring->clock.tracing =
				ring->clock.chunk_is_next ? ring->clock.drained : PERF_NEVER;
}

static uint64_t earliest_time(const struct perf_rings *rings, const struct perf_mark *mark)
{
	const struct perf_ring *own = table_at(&rings->table, mark->ring);
	const size_t count = rings->table.count;
	uint64_t earliest = own->clock.tracing;

	if (own->key.cpu >= 0 && !(mark->flags & PERF_AUX_UNFRAMED)) {
		if (count > NEIGHBOUR_LIMIT)
			return min_u64(own->clock.drained, mark->origin.time);
		for (size_t i = 0; i < count && earliest > own->clock.drained; i++)
			earliest = min_u64(earliest, clock_of(rings, i)->tracing);
	}
	return min_u64(max_u64(earliest, own->clock.drained), mark->origin.time);
}

static void note_thread(struct perf_ring_clock *clock, int32_t tid)
{
	clock->tid = tid > 0 && (clock->tid == PERF_NO_THREAD || clock->tid == tid)
			     ? tid
			     : PERF_ANY_THREAD;
}

static void add_cpu_tid(struct perf_rings *rings, const struct perf_ring *ring)
{
	if (ring->key.cpu >= 0 && ring->clock.tid > 0 && ring->clock.tracing != PERF_NEVER &&
	    rings->cpu_tids.count < UINT32_MAX)
		VEC_PUSH(&rings->cpu_tids, (struct cpu_tid){ring->key.cpu, ring->clock.tid});
}

static void find_threads(struct perf_rings *rings, struct perf_mark *mark)
{
	struct perf_ring *own = table_at(&rings->table, mark->ring);
	const bool was_named = own->clock.tid != PERF_NO_THREAD;

	if (mark->origin.tid >= 0)
		note_thread(&own->clock,
			    was_named || rings->has_switches ? mark->origin.tid : PERF_ANY_THREAD);
	if (rings->cpu_wide && !rings->has_switches)
		return;
	mark->first_cpu_tid = (uint32_t)rings->cpu_tids.count;
	if (mark->flags & PERF_AUX_UNFRAMED || rings->table.count > NEIGHBOUR_LIMIT)
		add_cpu_tid(rings, own);
	else
		TABLE_EACH (struct perf_ring, ring, &rings->table)
			add_cpu_tid(rings, ring);
	mark->cpu_tid_count = (uint32_t)rings->cpu_tids.count - mark->first_cpu_tid;
	if (rings->has_switches && mark->origin.tid > 0)
		own->clock.tid = mark->origin.tid;
}

static void start_session(struct perf_rings *rings, const struct perf_mark *mark)
{
	struct perf_ring_clock *clock = clock_of(rings, mark->ring);

	if (clock->tracing == PERF_NEVER)
		clock->tid = PERF_NO_THREAD;
	note_thread(clock, mark->origin.tid);
	clock->session = rings->sessions;
	rings->sessions += rings->sessions < INT32_MAX;
	clock->tracing = min_u64(clock->tracing, mark->origin.time);
	clock->started = true;
}

static void date_chunk(struct perf_rings *rings, struct perf_mark *mark)
{
	struct perf_ring_clock *clock = clock_of(rings, mark->ring);
	const bool filled = mark->flags & PERF_AUX_LOSSES;

	if (mark->is_last)
		mark->runs_on = filled || !(clock->started || clock->filled);
	mark->session = clock->session;
	mark->start_time = earliest_time(rings, mark);
	find_threads(rings, mark);
	clock->drained = mark->origin.time;
	clock->tracing = mark->runs_on ? mark->origin.time : PERF_NEVER;
	clock->started = false;
	clock->filled = filled;
}

/* Tells each chunk how early those after it can start. After the very last there is no telling. */
static void find_next_starts(struct perf_rings *rings, uint64_t until)
{
	uint64_t earliest = until;

	TABLE_EACH (struct perf_ring, ring, &rings->table)
		if (until != UINT64_MAX)
			earliest = min_u64(earliest, ring->clock.tracing);
	VEC_EACH (mark, &rings->waiting)
		earliest = min_u64(earliest, mark->origin.time);
	rings->next_start_time = earliest;
	for (size_t i = rings->marks.count; i--;) {
		struct perf_mark *mark = &rings->marks.items[i];

		mark->next_start_time = earliest == UINT64_MAX ? 0 : earliest;
		if (mark->size)
			earliest = min_u64(earliest, mark->start_time);
	}
}

void perf_rings_date(struct perf_rings *rings, uint64_t until)
{
	VEC_SORT(&rings->marks, compare_times);
	look_ahead(rings, until == UINT64_MAX);
	rings->cpu_tids.count = 0;
	VEC_EACH (mark, &rings->marks) {
		if (mark->kind == PERF_MARK_START)
			start_session(rings, mark);
		else if (mark->kind == PERF_MARK_RUNNING)
			note_thread(clock_of(rings, mark->ring), mark->origin.tid);
		else if (mark->size)
			date_chunk(rings, mark);
	}
	find_next_starts(rings, until);
}
