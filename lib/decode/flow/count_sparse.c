/* Counts trace that has few timestamps. It looks up the bytes of the next few atom packets, and the
 * address after them, in the run table. Only if that fails does it take them one by one. */
#include "decode/flow/counting.h"

/* In atom packets. Longer runs would seldom repeat. */
enum { OPEN_RUN_LENGTH = 3, CLOSED_RUN_LIMIT = 4 };

enum { STRETCH = 2048 }; /* bytes, after which the use of the run table is reviewed */

/* Takes the indirect branch that the next atom stands for, if its target is at hand. */
INLINE bool take_indirect(struct counting *counting, struct loop_cursor *cursor, bool return_stack,
			  bool links)
{
	const uint32_t top = counting->flow->returns.top;
	uint32_t offset;
	const struct region *region = take_target(counting->flow, cursor, return_stack, &offset);

	if (!region)
		return false;
	if (return_stack && counting->flow->returns.top != top)
		note_pop(counting, region->code.start != cursor->base);
	if (return_stack && links)
		push_return(counting, cursor->base, cursor->node);
	cursor->node = count_link(counting, cursor->node, (uint64_t)region->view << 32 | offset);
	cursor->base = region->code.start;
	cursor->atoms >>= 1;
	return true;
}

/* False if it stopped at an atom that the flow must take. */
INLINE bool take_atoms(struct counting *counting, struct loop_cursor *cursor, bool return_stack)
{
	do {
		uint64_t atoms = cursor->atoms;
		uint32_t stop =
			count_edges(counting, cursor->base, &cursor->node, &atoms, return_stack);

		cursor->atoms = (uint32_t)atoms;
		if (!stop)
			break;
		if (stop == EDGE_BLOCKED ||
		    !take_indirect(counting, cursor, return_stack, stop == EDGE_INDIRECT_CALL))
			return false;
	} while (cursor->atoms != NO_ATOMS);
	return true;
}

INLINE bool take_packets(struct counting *counting, struct loop_cursor *shared, const uint8_t *end,
			 bool return_stack)
{
	struct loop_cursor cursor = *shared;
	bool plain = true;

	while (plain && cursor.at < end) {
		if (LIKELY(*cursor.at >= FIRST_ATOM_HEADER)) {
			cursor.atoms = packet_atoms[*cursor.at++ - FIRST_ATOM_HEADER];
			plain = take_atoms(counting, &cursor, return_stack);
		} else {
			counting->timing_packets += *cursor.at < 0x80;
			plain = take_aside(counting->graph, &cursor);
		}
	}
	*shared = cursor;
	return plain;
}

/* Takes the packets that begin before `end`. False if it stopped at one that is not plain. */
static __attribute__((noinline)) bool walk(struct counting *counting, struct loop_cursor *cursor,
					   const uint8_t *end)
{
	if (counting->return_stack)
		return take_packets(counting, cursor, end, true);
	return take_packets(counting, cursor, end, false);
}

/* The run at the cursor, as the trace alone tells it. */
struct next_run {
	struct run_key key;
	size_t atom_bytes, address_bytes;
	uint64_t address, base;
};

/* False if no run begins at the cursor. */
INLINE bool peek_run(struct trace_stream *trace, const struct loop_cursor *cursor,
		     struct next_run *run)
{
	uint64_t bytes = load_u64(cursor->at);
	uint64_t others = (~(bytes & bytes << 1) & CONTINUATION_BITS) | UINT64_C(1) << 63;
	unsigned atom_bits = (unsigned)__builtin_ctzll(others) - 7;
	struct loop_cursor ahead = *cursor;
	const struct region *region;

	if (atom_bits > 8 * CLOSED_RUN_LIMIT) {
		*run = (struct next_run){{bytes % (UINT64_C(1) << 8 * OPEN_RUN_LENGTH), 0},
					 .atom_bytes = OPEN_RUN_LENGTH};
		return true;
	}
	run->atom_bytes = atom_bits / 8;
	ahead.at += run->atom_bytes;
	run->address_bytes = peek_address(&ahead, &run->address);
	if (UNLIKELY(!atom_bits || !run->address_bytes))
		return false;
	region = trace_stream_region(trace, run->address);
	run->base = region->code.start;
	run->key = (struct run_key){bytes % (UINT64_C(1) << atom_bits),
				    place_in(region, run->address)};
	return LIKELY(region->view);
}

/* Counts runs while the table has them. Returns the slot of the next, with the run in `missed`; or
 * NULL if none begins before `end`. */
INLINE struct counted_run *look_up(struct counting *counting, struct loop_cursor *shared,
				   const uint8_t *end, uint64_t origin, struct next_run *missed,
				   bool return_stack)
{
	const struct run_table runs = counting->graph->runs;
	struct trace_stream *trace = counting->flow->walker.trace;
	const uint32_t weight = counting->weight;
	struct loop_cursor cursor = *shared;
	struct counted_run *slot = NULL;
	struct next_run run;

	for (; cursor.at < end && peek_run(trace, &cursor, &run); slot = NULL) {
		slot = run_table_slot(&runs,
				      return_stack ? origin_with_stack(counting, origin) : origin,
				      run.key);
		if (UNLIKELY(!counted_run_is(slot, cursor.node, run.key) ||
			     (return_stack &&
			      !repeat_effect(counting, &runs.effects[slot - runs.slots],
					     &cursor.base)))) {
			*missed = run;
			break;
		}
		slot->count += weight;
		counting->last_edge = slot->last_edge;
		origin = cursor.node = slot->next_node;
		cursor.at += run.atom_bytes;
		if (run.address_bytes) {
			take_address(&cursor, run.address, run.address_bytes);
			cursor.base = run.base;
			origin = run.key.target;
		}
	}
	*shared = cursor;
	return slot;
}

static bool count_runs(struct counting *counting, struct loop_cursor *cursor, const uint8_t *end)
{
	uint64_t origin = cursor->node;

	for (;;) {
		struct next_run run = {0};
		struct counted_run *slot =
			counting->return_stack
				? look_up(counting, cursor, end, origin, &run, true)
				: look_up(counting, cursor, end, origin, &run, false);
		struct run_start start = start_run(counting, cursor->base, cursor->node);

		if (cursor->at >= end)
			return true;
		if (!walk(counting, cursor,
			  cursor->at + (slot ? run.atom_bytes + run.address_bytes : 1)))
			return false;
		if (slot)
			enter_run(counting, slot, run.key, &start, cursor->node);
		origin = run.key.target ? run.key.target : cursor->node;
	}
}

void count_sparse(struct counting *counting, struct loop *loop)
{
	struct loop_cursor cursor = loop_cursor_start(loop);
	bool plain = true;

	while (plain && cursor.end - cursor.at > MARGIN) {
		const uint8_t *start = cursor.at;
		const uint8_t *end =
			start + min_u64(STRETCH, (size_t)(cursor.end - start) - MARGIN);

		if (run_table_prepare(counting->graph)) {
			counting->wasted = 0;
			plain = count_runs(counting, &cursor, end);
			run_table_review(&counting->graph->runs, (size_t)(cursor.at - start),
					 counting->wasted);
		} else {
			plain = walk(counting, &cursor, end);
		}
	}
	if (plain)
		walk(counting, &cursor, cursor.end);
	loop_cursor_stop(&cursor, loop);
}
