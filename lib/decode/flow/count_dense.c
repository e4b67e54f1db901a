/* Counts trace that is full of timestamps or cycle counts. It parses a batch of packets, which
 * leaves those out, and then goes through the atoms from one address to the next: by the run table
 * where that knows the way, and else along the edges of the graph. Where it meets something that is
 * not plain, it hands back the rest of the batch, at the very atom or address. */
#include "arm/batch.h"
#include "arm/registers.h"
#include "decode/flow/counting.h"

/* In atoms. Longer runs would seldom repeat. */
enum { OPEN_RUN_LENGTH = 8, CLOSED_RUN_LIMIT = 20 };

enum { WALK_LENGTH = 56 }; /* the most atoms that batch_atoms() gives */

/* Where execution is, and how much of the batch led there. */
struct progress {
	uint64_t base; /* the address at which the node's view is mapped */
	size_t atoms;
	uint32_t node;
	size_t addresses;
};

INLINE size_t atoms_to_address(const struct batch *batch, const struct progress *at)
{
	return batch->atoms_before[at->addresses] - at->atoms;
}

/* Takes the indirect branch that the next atom stands for, if its target is at hand. */
INLINE bool take_indirect(struct counting *counting, const struct batch *batch, struct progress *at,
			  bool links, bool return_stack)
{
	struct flow *flow = counting->flow;
	bool pops = atoms_to_address(batch, at) > 1;
	struct region *region;
	uint64_t address;

	if (pops ? !return_stack || !flow->returns.depth : at->addresses == batch->address_count)
		return false;
	address = pops ? return_stack_peek(&flow->returns) : batch_address(batch, at->addresses);
	region = trace_stream_region(flow->walker.trace, address);
	if (address & 3 || !walker_view(&flow->walker, region))
		return false;
	if (pops) {
		return_stack_pop(&flow->returns);
		counting->used_return_stack = true;
	}
	if (return_stack && links)
		push_return(counting, at->base, at->node);
	at->base = region->code.start;
	at->node =
		count_link(counting, at->node, (uint64_t)region->view << 32 | (address - at->base));
	at->atoms++;
	at->addresses += !pops;
	return true;
}

/* Takes some of the atoms before the next address and, after the last of them, that address: the
 * target of an indirect branch, or one that only says where we are. False if it stopped short. */
INLINE bool walk_atoms(struct counting *counting, const struct batch *batch, struct progress *at,
		       size_t count, bool return_stack)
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
	if (at->addresses != next || end < batch->atoms_before[next])
		return true;
	if (next == batch->address_count ||
	    batch_address(batch, next) != at->base + graph_block(counting->graph, at->node)->offset)
		return false;
	at->addresses++;
	return true;
}

static __attribute__((noinline)) bool walk(struct counting *counting, const struct batch *batch,
					   struct progress *shared, size_t count)
{
	struct progress at = *shared;
	bool plain = counting->return_stack ? walk_atoms(counting, batch, &at, count, true)
					    : walk_atoms(counting, batch, &at, count, false);

	*shared = at;
	return plain;
}

static bool walk_to_address(struct counting *counting, const struct batch *batch,
			    struct progress *at)
{
	return walk(counting, batch, at, min_u64(atoms_to_address(batch, at), WALK_LENGTH));
}

/* Counts runs while the table has them. Returns the slot of the next, with its key in `missed`; or
 * NULL if what comes next is no run. */
INLINE struct counted_run *look_up(struct counting *counting, const struct batch *batch,
				   struct progress *shared, uint64_t origin, struct run_key *missed)
{
	const struct run_table runs = counting->graph->runs;
	struct trace_stream *trace = counting->flow->walker.trace;
	const uint32_t weight = counting->weight;
	struct progress at = *shared;
	struct counted_run *slot;
	struct run_key key = {0};

	for (;;) {
		size_t count = atoms_to_address(batch, &at);
		const struct region *region = NULL;

		slot = NULL;
		if (count > CLOSED_RUN_LIMIT) {
			count = OPEN_RUN_LENGTH;
			key.target = 0;
		} else if (LIKELY(count && at.addresses < batch->address_count)) {
			uint64_t address = batch_address(batch, at.addresses);

			region = trace_stream_region(trace, address);
			if (UNLIKELY(!region->view))
				break;
			key.target = (uint64_t)region->view << 32 | (address - region->code.start);
		} else {
			break;
		}
		key.atoms = batch_atoms(batch, at.atoms, count) << 8;
		slot = run_table_slot(&runs, origin, key);
		if (UNLIKELY(!counted_run_is(slot, at.node, key)))
			break;
		slot->count += weight;
		counting->last_edge = slot->last_edge;
		origin = at.node = slot->next_node;
		at.atoms += count;
		if (region) {
			at.base = region->code.start;
			at.addresses++;
			origin = key.target;
		}
	}
	*shared = at;
	*missed = key;
	return slot;
}

static void count_runs(struct counting *counting, const struct batch *batch, struct progress *at)
{
	for (uint64_t origin = at->node;;) {
		struct run_key key;
		struct counted_run *slot = look_up(counting, batch, at, origin, &key);
		uint32_t first_node = at->node;

		counting->used_return_stack = false;
		if (slot ? !walk(counting, batch, at, atoms_count((uint32_t)(key.atoms >> 8)))
			 : !walk_to_address(counting, batch, at))
			return;
		if (slot)
			enter_run(counting, slot, key, first_node, at->node);
		origin = slot && key.target ? key.target : at->node;
	}
}

static void count_batch(struct counting *counting, const struct batch *batch, struct progress *at)
{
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

/* Moves the loop and the flow past what was used. True if another batch may get further. */
static bool finish_batch(struct loop *loop, const struct batch *batch, const struct progress *at)
{
	struct batch_rest rest = batch_finish(batch, loop->parser, at->atoms, at->addresses);
	struct walker *walker = &loop->flow->walker;
	uint32_t *limit = &walker->graph->batch_blocks;
	/* The last atom may be an indirect branch whose address is in the next batch. */
	bool used_up = at->addresses == batch->address_count && at->atoms + 1 >= batch->atom_count;

	if (at->atoms || at->addresses)
		loop->flow->followed =
			!at->addresses || at->atoms > batch->atoms_before[at->addresses - 1];
	walker->address = at->base + graph_block(walker->graph, at->node)->offset;
	walker->node = at->node;
	loop->at += rest.offset;
	loop->atoms = rest.atoms;
	loop->took_timestamp |= rest.has_timestamp;
	/* Where much is not plain, as without a binary, little is then parsed in vain. */
	*limit = used_up ? (uint32_t)min_u64(2 * (uint64_t)*limit, BATCH_BLOCKS) : 1;
	return used_up && !batch->stopped && rest.offset;
}

void count_dense(struct counting *counting, struct loop *loop)
{
	struct walker *walker = &loop->flow->walker;
	struct progress at = {walker->region.code.start, .node = walker->node};
	const uint8_t *start = loop->at;
	struct batch batch;

	while (loop->end - loop->at >= BATCH_MARGIN) {
		struct batch_options options = {walker->graph->batch_blocks, loop->takes_timestamps,
						walker->trace->unit.configr & TRCCONFIGR_CCI};

		batch_parse(&batch, loop->parser, options, loop->atoms, loop->at,
			    (size_t)(loop->end - loop->at));
		at.atoms = at.addresses = 0;
		count_batch(counting, &batch, &at);
		if (!finish_batch(loop, &batch, &at))
			break;
	}
	if (loop->took_timestamp)
		trace_stream_pass_timestamp(walker->trace,
					    loop->position + (uint64_t)(loop->at - start),
					    loop->parser->ticks);
}
