/* The call loop for trace that is full of timestamps or cycle counts, which a batch leaves out. */
#include "decode/flow/call_steps.h"

/* Takes the target of the indirect branch that the next atom stands for, from the batch or the
 * return stack, and returns its region. NULL, with nothing taken, if it is not at hand. */
INLINE const struct region *take_batch_target(struct flow *flow, const struct batch *batch,
					      struct batch_position *at, bool return_stack,
					      uint64_t *address)
{
	bool pops = atoms_to_address(batch, at) > 1;
	const struct region *region;

	if (pops && (!return_stack || !flow->returns.depth))
		return NULL;
	*address = pops ? return_stack_peek(&flow->returns) : batch_address(batch, at->addresses);
	if (!(region = target_region(flow, *address)))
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

/* False, with nothing taken, if the flow must take it. */
INLINE bool take_atom(struct call_run *run, const struct batch *batch, struct batch_position *at,
		      uint32_t taken, bool return_stack)
{
	struct call_step step = run->steps[at->node + taken];
	const struct region *region;
	uint64_t address;

	if (UNLIKELY(step.next == EDGE_UNKNOWN))
		step = learn_step(run, at->node + taken);
	if (step.next >= FIRST_NODE)
		log_direct(run, step, &at->node, at->base, return_stack);
	else if (can_log_indirect(run, step) &&
		 (region = take_batch_target(run->flow, batch, at, return_stack, &address)))
		log_indirect(run, step, region, (uint32_t)(address - region->code.start), &at->node,
			     &at->base);
	else
		return false;
	at->atoms++;
	return true;
}

/* Takes some of the atoms before the next address, and that address after the last of them. The
 * last is mostly an indirect branch, and is taken apart so that the processor can foresee it. */
INLINE bool walk_to_address(struct call_run *run, const struct batch *batch,
			    struct batch_position *at, bool return_stack)
{
	const size_t next = at->addresses;
	size_t count = min_u64(atoms_to_address(batch, at), WALK_LENGTH);
	uint64_t atoms = batch_atoms(batch, at->atoms, count);

	make_log_room(run);
	for (; count > 1; count--, atoms >>= 1)
		if (!take_atom(run, batch, at, atoms & 1, return_stack))
			return false;
	return (!count || take_atom(run, batch, at, atoms & 1, return_stack)) &&
	       take_due_address(run->flow->walker.graph, batch, at, next);
}

static __attribute__((flatten)) void walk_batch(void *self, const struct batch *batch,
						struct batch_position *shared)
{
	struct call_run run = *(struct call_run *)self;
	struct batch_position at = *shared;

	if (run.flow->walker.style.return_stack)
		while (walk_to_address(&run, batch, &at, true))
			continue;
	else
		while (walk_to_address(&run, batch, &at, false))
			continue;
	*shared = at;
	*(struct call_run *)self = run;
}

void call_dense(struct call_run *run, struct loop *loop)
{
	loop_through_batches(loop, walk_batch, run);
}
