/* Counts trace that is full of timestamps or cycle counts. It parses a batch of packets, which
 * leaves those out, and then goes through the atoms from one address to the next: by the run table
 * where that knows the way, and else along the edges of the graph. Where it meets something that is
 * not plain, it hands back the rest of the batch, at the very atom or address. */
#include "decode/flow/batch_walk.h"
#include "decode/flow/counting.h"

/* In atoms. Longer runs would seldom repeat. */
enum { OPEN_RUN_LENGTH = 8, CLOSED_RUN_LIMIT = 20 };

/* Takes the indirect branch that the next atom stands for, if its target is at hand. */
INLINE bool take_indirect(struct counting *counting, const struct batch *batch,
			  struct batch_position *at, bool links, bool return_stack)
{
	const size_t addresses = at->addresses;
	uint64_t address;
	const struct region *region =
		take_batch_target(counting->flow, batch, at, return_stack, &address);

	if (!region)
		return false;
	if (at->addresses == addresses)
		note_pop(counting, region->code.start != at->base);
	if (return_stack && links)
		push_return(counting, at->base, at->node);
	at->base = region->code.start;
	at->node = count_link(counting, at->node, place_in(region, address));
	at->atoms++;
	return true;
}

/* Takes some of the atoms before the next address and, after the last of them, that address: the
 * target of an indirect branch, or one that only says where we are. False if it stopped short. */
INLINE bool walk_atoms(struct counting *counting, const struct batch *batch,
		       struct batch_position *at, size_t count, bool return_stack)
{
	const size_t end = at->atoms + count, next = at->addresses;

	for (uint64_t atoms = batch_atoms(batch, at->atoms, count); atoms != NO_ATOMS;
	     atoms >>= 1) {
		uint32_t stop = count_edges(counting, at->base, &at->node, &atoms, return_stack);

		at->atoms = end - (63 - (size_t)__builtin_clzll(atoms));
		if (!stop)
			break;
		if (stop == EDGE_BLOCKED ||
		    !take_indirect(counting, batch, at, stop == EDGE_INDIRECT_CALL, return_stack))
			return false;
	}
	return take_due_address(counting->graph, batch, at, next);
}

static __attribute__((noinline)) bool walk(struct counting *counting, const struct batch *batch,
					   struct batch_position *shared, size_t count)
{
	struct batch_position at = *shared;
	bool plain = counting->return_stack ? walk_atoms(counting, batch, &at, count, true)
					    : walk_atoms(counting, batch, &at, count, false);

	*shared = at;
	return plain;
}

static bool walk_to_address(struct counting *counting, const struct batch *batch,
			    struct batch_position *at)
{
	return walk(counting, batch, at, min_u64(atoms_to_address(batch, at), WALK_LENGTH));
}

/* Counts runs while the table has them. Returns the slot of the next, with its key in `missed`; or
 * NULL if what comes next is no run. */
INLINE struct counted_run *look_up(struct counting *counting, const struct batch *batch,
				   struct batch_position *shared, uint64_t origin,
				   struct run_key *missed, bool return_stack)
{
	const struct run_table runs = counting->graph->runs;
	struct trace_stream *trace = counting->flow->walker.trace;
	const uint32_t weight = counting->weight;
	struct batch_position at = *shared;
	struct counted_run *slot;
	struct run_key key = {0};

	for (;;) {
		size_t count = atoms_to_address(batch, &at);
		uint64_t base = 0;

		slot = NULL;
		if (count > CLOSED_RUN_LIMIT) {
			count = OPEN_RUN_LENGTH;
			key.target = 0;
		} else if (LIKELY(count && at.addresses < batch->address_count)) {
			uint64_t address = batch_address(batch, at.addresses);
			const struct region *region = trace_stream_region(trace, address);

			base = region->code.start;
			if (UNLIKELY(!region->view))
				break;
			key.target = place_in(region, address);
		} else {
			break;
		}
		key.atoms = batch_atoms(batch, at.atoms, count) << 8;
		slot = run_table_slot(
			&runs, return_stack ? origin_with_stack(counting, origin) : origin, key);
		if (UNLIKELY(
			    !counted_run_is(slot, at.node, key) ||
			    (return_stack &&
			     !repeat_effect(counting, &runs.effects[slot - runs.slots], &at.base))))
			break;
		slot->count += weight;
		counting->last_edge = slot->last_edge;
		origin = at.node = slot->next_node;
		at.atoms += count;
		if (key.target) {
			at.base = base;
			at.addresses++;
			origin = key.target;
		}
	}
	*shared = at;
	*missed = key;
	return slot;
}

static void count_runs(struct counting *counting, const struct batch *batch,
		       struct batch_position *at)
{
	for (uint64_t origin = at->node;;) {
		struct run_key key;
		struct counted_run *slot =
			counting->return_stack ? look_up(counting, batch, at, origin, &key, true)
					       : look_up(counting, batch, at, origin, &key, false);
		struct run_start start = start_run(counting, at->base, at->node);

		if (slot ? !walk(counting, batch, at, atoms_count((uint32_t)(key.atoms >> 8)))
			 : !walk_to_address(counting, batch, at))
			return;
		if (slot)
			enter_run(counting, slot, key, &start, at->node);
		origin = slot && key.target ? key.target : at->node;
	}
}

static void count_batch(void *self, const struct batch *batch, struct batch_position *at)
{
	struct counting *counting = self;

	if (run_table_prepare(counting->graph)) {
		counting->wasted = 0;
		count_runs(counting, batch, at);
		run_table_review(&counting->graph->runs, batch->size / 2, counting->wasted);
	} else {
		while (walk_to_address(counting, batch, at))
			continue;
	}
	counting->timing_packets += batch->timing_packets;
}

void count_dense(struct counting *counting, struct loop *loop)
{
	loop_through_batches(loop, count_batch, counting);
}
