#include "decode/timing/cycle_shares.h"

#include "base/number.h"

enum {
	/* Far more than fit in the largest threshold, of 4,095 cycles. */
	HELD_LIMIT = 1 << 15,
	PACE_BITS = 16,
	/* The pace falls eight times as readily as it rises, so it settles where one count in nine
	 * is faster: the pace of code that does not stall. */
	PACE_FALL_SHIFT = 5,
	PACE_RISE_SHIFT = 8,
};

static uint64_t pace_of(const struct cycle_shares *shares)
{
	return shares->pace ? shares->pace : 1 << PACE_BITS;
}

static uint64_t at_pace(uint64_t pace, uint64_t insns)
{
	return (multiply_saturating(pace, insns) / (1 << (PACE_BITS - 1)) + 1) / 2;
}

static void learn_pace(struct cycle_shares *shares, uint64_t seen)
{
	uint64_t pace = pace_of(shares);

	shares->pace = seen < pace ? max_u64(seen, pace - (pace >> PACE_FALL_SHIFT))
				   : min_u64(seen, pace + (pace >> PACE_RISE_SHIFT) + 1);
}

static uint32_t clamped(uint64_t value)
{
	return (uint32_t)min_u64(value, UINT32_MAX);
}

/* Passes on what is held, with up to `cycles` for its ranges. Returns what they did not get. */
static uint64_t release(struct cycle_shares *shares, uint64_t cycles, bool last_takes_rest)
{
	uint64_t pace = pace_of(shares);
	uint64_t all = shares->released_insns + shares->held_insns;
	uint64_t fair_pace = min_u64(pace, (cycles << PACE_BITS) / max_u64(all, 1));
	uint64_t insns = 0;
	uint64_t given = 0;

	VEC_EACH (element, &shares->held) {
		struct cycle_share share = {0};

		if (element->kind == ELEMENT_RANGE) {
			bool takes_rest;

			insns += element->range.insns;
			takes_rest = last_takes_rest && insns == shares->held_insns;
			share.cycles = clamped(
				(takes_rest ? cycles : min_u64(at_pace(fair_pace, insns), cycles)) -
				given);
			/* This must not depend on whether the ranges before were flushed. */
			share.work = clamped(
				takes_rest ? cycles - min_u64(at_pace(fair_pace,
								      all - element->range.insns),
							      cycles)
					   : at_pace(pace, element->range.insns));
			given += share.cycles;
		}
		shares->listener(shares->self, element, share);
	}
	shares->held.count = shares->held_insns = 0;
	shares->released_insns = all;
	return cycles - given;
}

void cycle_shares_flush(struct cycle_shares *shares)
{
	release(shares, 0, false);
}

static void take_count(struct cycle_shares *shares, const struct element *count)
{
	uint64_t cycles = clamped(count->cycles);
	bool all_traced = count->kind == ELEMENT_CYCLES && !shares->left_trace;
	uint64_t outside = release(shares, cycles, all_traced);

	if (all_traced && shares->released_insns)
		learn_pace(shares, (cycles << PACE_BITS) / shares->released_insns);
	shares->released_insns = 0;
	shares->left_trace = false;
	shares->listener(shares->self, count, (struct cycle_share){.cycles = (uint32_t)outside});
}

void cycle_shares_take(struct cycle_shares *shares, const struct element *element)
{
	if (element->kind == ELEMENT_CYCLES || element->kind == ELEMENT_UNKNOWN_CYCLES) {
		take_count(shares, element);
		return;
	}
	shares->left_trace |= element->kind == ELEMENT_TRACE_ON || element->kind == ELEMENT_GAP;
	if (element->kind == ELEMENT_RANGE)
		shares->held_insns += element->range.insns;
	if (!shares->held_insns) {
		shares->listener(shares->self, element, (struct cycle_share){0});
		return;
	}
	VEC_PUSH(&shares->held, *element);
	if (shares->held.count == HELD_LIMIT)
		cycle_shares_flush(shares);
}

void cycle_shares_free(struct cycle_shares *shares)
{
	VEC_FREE(&shares->held);
}
