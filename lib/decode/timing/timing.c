#include "decode/timing/timing.h"

#include "arm/registers.h"
#include "base/number.h"
#include "decode/timing/interval.h"

/* An interval in which tracing stopped is outside traced code if it has no more instructions. */
enum { BRIEF_INSTRUCTIONS = 1000 };

struct timing {
	struct timing_setup setup;
	struct cycle_shares shares;
	bool counts_cycles, has_times;

	uint64_t time; /* of the last timestamp, or 0 */
	struct held_interval held;
	uint64_t held_work;
	uint64_t insns;	   /* since the last timestamp */
	size_t first_stop; /* how many of the entries came before tracing stopped */
	bool stopped;

	bool selected, target_due;
};

bool unit_counts_cycles(const struct unit *unit)
{
	return unit_is_etmv4_or_ete(unit) ? unit->configr & TRCCONFIGR_CCI
					  : unit->etmcr & ETMCR_CYCLE_ACCURATE;
}

bool unit_has_times(const struct unit *unit)
{
	return unit->clock.mult && (!unit_is_etmv4_or_ete(unit) || unit->configr & TRCCONFIGR_TS);
}

static void send(const struct timing *timing, const struct element *element)
{
	timing->setup.sink->element(timing->setup.sink_state, element);
}

/* Chunks are selected by their own times, so no part of one may lie outside those. */
static bool is_in_window(const struct timing *timing, uint64_t time)
{
	const struct chunk *chunk = timing->setup.chunk;
	const struct time_filter *window = timing->setup.window;
	uint64_t clamped = min_u64(max_u64(time, chunk->start_time), chunk->time);

	return !window->given || !time || (clamped >= window->from && clamped <= window->until);
}

static void select_at(struct timing *timing, uint64_t time, uint64_t position)
{
	bool selected = is_in_window(timing, time);

	if (selected == timing->selected)
		return;
	timing->selected = selected;
	if (timing->setup.sink->follows_unselected)
		send(timing, &(struct element){ELEMENT_SELECTION, position, .selected = selected});
	else if (selected)
		send(timing, &(struct element){.kind = ELEMENT_TRACE_ON, .position = position});
}

static void add_weights(struct timing *timing, const struct element *element, uint64_t cycles)
{
	struct weight_totals *weights = timing->setup.stats->weights;

	weights[WEIGHT_CYCLES].total += cycles;
	if (element->kind == ELEMENT_RANGE) {
		weights[WEIGHT_TIME].total += element->range.cost.nanoseconds;
	} else if (element->kind == ELEMENT_CYCLES) {
		weights[WEIGHT_CYCLES].outside += cycles;
		weights[WEIGHT_CYCLES].intervals++;
	} else if (element->kind == ELEMENT_UNKNOWN_CYCLES) {
		weights[WEIGHT_CYCLES].unknown_intervals++;
	}
}

/* The last step. `time` is when the element ended, or 0 if that is not known. */
static void pass_on(struct timing *timing, const struct element *element, uint64_t cycles,
		    uint64_t time)
{
	struct statistics *stats = timing->setup.stats;
	bool wanted;

	if (element->kind == ELEMENT_TARGET) {
		if (timing->target_due)
			send(timing, element);
		return;
	}
	/* Only here can the sink not be waiting for the target of a branch. */
	if (element->kind == ELEMENT_RANGE || element->kind == ELEMENT_EXCEPTION)
		select_at(timing, time, element->position);
	wanted = timing->selected || timing->setup.sink->follows_unselected;
	if (element->kind == ELEMENT_RANGE)
		timing->target_due = wanted;
	if (is_in_window(timing, time))
		add_weights(timing, element, cycles);
	else if (element->kind == ELEMENT_RANGE)
		stats->instructions -= element->range.insns;
	else
		stats->exceptions -= element->kind == ELEMENT_EXCEPTION;
	if (wanted || element->kind == ELEMENT_CONTEXT || element->kind == ELEMENT_GAP)
		send(timing, element);
}

static uint64_t work_of(const struct timing *timing, const struct element *range,
			struct cycle_share share)
{
	return timing->counts_cycles ? max_u64(share.work, 1) : range->range.insns;
}

static uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole)
{
	uint64_t product;

	return __builtin_mul_overflow(amount, part, &product)
		       ? (uint64_t)((unsigned __int128)amount * part / whole)
		       : product / whole;
}

/* Passes on some of the held entries, which ran from `from` to `until`. */
static void release(struct timing *timing, size_t first, size_t end, uint64_t from, uint64_t until)
{
	enum interpolation how = timing->counts_cycles ? BY_CYCLES : BY_INSTRUCTIONS;
	uint64_t now = from;
	uint64_t work = 0;

	for (size_t i = first; i < end; i++) {
		const struct interval_entry *entry = &timing->held.entries.items[i];
		struct element *element = held_interval_element(&timing->held, entry);

		if (element->kind == ELEMENT_RANGE) {
			uint64_t before = now;

			work += work_of(timing, element, entry->share);
			if (until > from)
				now = from + share_of(until - from, work, timing->held_work);
			element->range.cost = (struct range_cost){
				now - before, now, entry->share.cycles,
				until > from && work == timing->held_work ? NOT_INTERPOLATED : how,
				timing->counts_cycles};
		}
		pass_on(timing, element, entry->share.cycles, now);
	}
}

static void clear_held(struct timing *timing)
{
	held_interval_clear(&timing->held);
	timing->held_work = timing->first_stop = 0;
}

static void release_undated(struct timing *timing)
{
	release(timing, 0, timing->held.entries.count, timing->time, timing->time);
	clear_held(timing);
}

/* Counts what ran since the last timestamp, if a second is lacking to measure it by. */
static void count_unknown_interval(struct timing *timing, uint64_t time)
{
	if (timing->insns && is_in_window(timing, time))
		timing->setup.stats->weights[WEIGHT_TIME].unknown_intervals++;
}

static void end_interval(struct timing *timing, uint64_t time)
{
	struct weight_totals *weights = &timing->setup.stats->weights[WEIGHT_TIME];
	size_t count = timing->held.entries.count;
	uint64_t from = timing->time;
	bool outside =
		!timing->held_work || (timing->stopped && timing->insns <= BRIEF_INSTRUCTIONS);

	if (!from) {
		count_unknown_interval(timing, time);
		release(timing, 0, count, time, time);
	} else if (outside) {
		release(timing, 0, timing->first_stop, from, from);
		release(timing, timing->first_stop, count, time, time);
	} else {
		release(timing, 0, count, from, time);
	}
	if (from && is_in_window(timing, time)) {
		weights->intervals++;
		weights->total += outside ? time - from : 0;
		weights->outside += outside ? time - from : 0;
	}
	clear_held(timing);
	timing->time = time;
	timing->insns = 0;
	timing->stopped = false;
}

static void hold(struct timing *timing, const struct element *element, struct cycle_share share)
{
	if (element->kind == ELEMENT_RANGE) {
		timing->insns += element->range.insns;
		timing->held_work += work_of(timing, element, share);
	} else if (!timing->stopped &&
		   (element->kind == ELEMENT_TRACE_ON || element->kind == ELEMENT_GAP)) {
		timing->stopped = true;
		timing->first_stop = timing->held.entries.count;
	}
	if (!held_interval_add(&timing->held, element, share))
		release_undated(timing);
}

static void take_with_cycles(void *self, const struct element *element, struct cycle_share share)
{
	struct timing *timing = self;

	if (element->kind == ELEMENT_TIMESTAMP && element->timestamp.has_time) {
		end_interval(timing, max_u64(timing->time, element->timestamp.time));
		pass_on(timing, element, 0, timing->time);
	} else if (timing->has_times) {
		hold(timing, element, share);
	} else if (element->kind == ELEMENT_RANGE) {
		struct element range = *element;

		range.range.cost = (struct range_cost){.cycles = share.cycles,
						       .has_cycles = timing->counts_cycles};
		pass_on(timing, &range, share.cycles, 0);
	} else {
		pass_on(timing, element, share.cycles, 0);
	}
}

static void take_element(void *self, const struct element *element)
{
	struct timing *timing = self;

	timing->counts_cycles |=
		element->kind == ELEMENT_CYCLES || element->kind == ELEMENT_UNKNOWN_CYCLES;
	if (timing->counts_cycles)
		cycle_shares_take(&timing->shares, element);
	else
		take_with_cycles(timing, element, (struct cycle_share){0});
}

const struct sink timing_sink = {.element = take_element};

struct timing *timing_new(const struct timing_setup *setup, struct timing_start start)
{
	struct timing *timing = must_malloc(sizeof *timing);

	*timing = (struct timing){
		.setup = *setup,
		.shares = {.listener = take_with_cycles, .self = timing, .left_trace = true},
		.counts_cycles = unit_counts_cycles(setup->unit),
		.has_times = unit_has_times(setup->unit),
		.time = start.time,
		.stopped = start.in_mid_interval,
		.selected = start.selected,
		.target_due = start.target_due,
	};
	return timing;
}

void timing_flush(struct timing *timing)
{
	cycle_shares_flush(&timing->shares);
	release_undated(timing);
	cycle_shares_free(&timing->shares);
	held_interval_free(&timing->held);
}

bool timing_close(struct timing *timing)
{
	bool selected;

	timing_flush(timing);
	count_unknown_interval(timing, timing->time);
	selected = timing->selected;
	free(timing);
	return selected;
}
