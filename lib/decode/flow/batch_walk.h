/* What the loops that go through a batch of packets (arm/batch.h) share. */
#ifndef DECODE_FLOW_BATCH_WALK_H
#define DECODE_FLOW_BATCH_WALK_H

#include "arm/batch.h"
#include "decode/flow/loop_cursor.h"

enum { WALK_LENGTH = ATOMS_AT_ONCE }; /* the most atoms that batch_atoms() gives */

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

/* Parses one batch after another, has `walk` go as far as it can through each, and moves the loop
 * and the flow past what was used. */
void loop_through_batches(struct loop *loop,
			  void (*walk)(void *self, const struct batch *batch,
				       struct batch_position *at),
			  void *self);

#endif
