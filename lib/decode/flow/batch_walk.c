#include "decode/flow/batch_walk.h"

#include "arm/registers.h"

/* Moves the loop and the flow past what was used. True if another batch may get further. */
static bool finish_batch(struct loop *loop, const struct batch *batch,
			 const struct batch_position *at)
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

void loop_through_batches(struct loop *loop,
			  void (*walk)(void *self, const struct batch *batch,
				       struct batch_position *at),
			  void *self)
{
	struct walker *walker = &loop->flow->walker;
	struct batch_position at = {walker->region.code.start, .node = walker->node};
	const uint8_t *start = loop->at;
	struct batch batch;

	while (loop->end - loop->at >= BATCH_MARGIN) {
		struct batch_options options = {walker->graph->batch_blocks, loop->takes_timestamps,
						walker->trace->unit.configr & TRCCONFIGR_CCI};

		batch_parse(&batch, loop->parser, options, loop->atoms, loop->at,
			    (size_t)(loop->end - loop->at));
		at.atoms = at.addresses = 0;
		walk(self, &batch, &at);
		if (!finish_batch(loop, &batch, &at))
			break;
	}
	if (loop->took_timestamp)
		trace_stream_pass_timestamp(walker->trace,
					    loop->position + (uint64_t)(loop->at - start),
					    loop->parser->ticks);
}
