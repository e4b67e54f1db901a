/* What the loops that go through a batch of packets (arm/batch.h) share. */
#ifndef DECODE_FLOW_BATCH_WALK_H
#define DECODE_FLOW_BATCH_WALK_H

#include "arm/batch.h"
#include "decode/flow/loop_cursor.h"

enum { WALK_LENGTH = 56 }; /* the most atoms that batch_atoms() gives */

/* Where execution is, and how much of the batch led there. */
struct batch_position {
	uint64_t base; /* the address at which the node's view is mapped */
	size_t atoms;
	uint32_t node;
	size_t addresses;
};

INLINE size_t atoms_to_address(const struct batch *batch, const struct batch_position *at)
{
	return batch->atoms_before[at->addresses] - at->atoms;
}

/* Takes the target of the indirect branch that the next atom stands for, from the batch or the
 * return stack, and returns its region. NULL, with nothing taken, if it is not at hand. The caller
 * moves past the atom. */
INLINE const struct region *take_batch_target(struct flow *flow, const struct batch *batch,
					      struct batch_position *at, bool return_stack,
					      uint64_t *address)
{
	bool pops = atoms_to_address(batch, at) > 1;
	struct region *region;

	if (pops ? !return_stack || !flow->returns.depth : at->addresses == batch->address_count)
		return NULL;
	*address = pops ? return_stack_peek(&flow->returns) : batch_address(batch, at->addresses);
	region = trace_stream_region(flow->walker.trace, *address);
	if (*address & 3 || !walker_view(&flow->walker, region))
		return NULL;
	if (pops)
		return_stack_pop(&flow->returns);
	at->addresses += !pops;
	return region;
}

/* After a walk that began before the address `next`: if that is due and no branch took it, it must
 * only say where we are. False if the walk can go no further. */
INLINE bool take_due_address(const struct graph *graph, const struct batch *batch,
			     struct batch_position *at, size_t next)
{
	if (at->addresses != next || at->atoms < batch->atoms_before[next])
		return true;
	if (next == batch->address_count ||
	    batch_address(batch, next) != at->base + graph_block(graph, at->node)->offset)
		return false;
	at->addresses++;
	return true;
}

/* Parses one batch after another, has `walk` go as far as it can through each, and moves the loop
 * and the flow past what was used. */
void loop_through_batches(struct loop *loop,
			  void (*walk)(void *self, const struct batch *batch,
				       struct batch_position *at),
			  void *self);

#endif
