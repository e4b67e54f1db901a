/* The cursor of the loops that read atoms and addresses of A64 code straight from the bytes. */
#ifndef DECODE_FLOW_LOOP_CURSOR_H
#define DECODE_FLOW_LOOP_CURSOR_H

#include "base/bytes.h"
#include "base/number.h"
#include "decode/flow/flow.h"

#define INLINE static inline __attribute__((always_inline))

/* An atom packet and the longest address, so that nothing inside needs a bounds check. */
enum { MARGIN = 16 };

/* Everything that changes, in one local struct so that it can live in registers. */
struct loop_cursor {
	const uint8_t *at;
	uint32_t node, atoms;
	uint64_t base; /* the address at which the node's view is mapped */
	uint64_t newest, older, oldest;
	const uint8_t *addressed; /* the end of the last address packet */
};

/* The size of the A64 address packet at the cursor, or 0. */
INLINE size_t peek_address(const struct loop_cursor *cursor, uint64_t *address)
{
	uint64_t bytes = load_u64(cursor->at + 1);
	uint64_t low = (bytes & 0x7f) << 2;
	unsigned header = *cursor->at;

	if (LIKELY(header == 0x95)) {
		uint64_t wide = bytes >> 7 & 1;
		uint64_t mask = 0x1ff | (-wide & 0x1fe00);

		*address = (cursor->newest & ~mask) | ((low | (bytes & 0xff00) << 1) & mask);
		return 2 + wide;
	}
	low |= (bytes & 0x7f00) << 1;
	if (header == 0x9a || header == 0x9d) {
		uint64_t mask = header == 0x9a ? UINT32_MAX : UINT64_MAX;

		*address = (cursor->newest & ~mask) | (((bytes & ~UINT64_C(0xffff)) | low) & mask);
		return header == 0x9a ? 5 : 9;
	}
	*address = header == 0x91 ? cursor->older : cursor->newest;
	*address = header == 0x92 ? cursor->oldest : *address;
	return header - 0x90 < ADDRESS_HISTORY && !(*address & 3);
}

INLINE void take_address(struct loop_cursor *cursor, uint64_t address, size_t size)
{
	cursor->at += size;
	cursor->addressed = cursor->at;
	cursor->oldest = cursor->older;
	cursor->older = cursor->newest;
	cursor->newest = address;
}

INLINE uint64_t address_after(const struct graph *graph, const struct loop_cursor *cursor)
{
	const struct block *block = graph_block(graph, cursor->node);

	return cursor->base + block->offset + 4 * (uint64_t)block->insns;
}

/* Takes the target of the indirect branch that the next atom stands for, from an address packet or
 * the return stack, and returns its region. NULL, with nothing taken, if it is not at hand. */
INLINE const struct region *take_target(struct flow *flow, struct loop_cursor *cursor,
					bool return_stack, uint32_t *offset)
{
	bool last_atom = cursor->atoms >> 1 == NO_ATOMS;
	bool pops = return_stack && (!last_atom || *cursor->at >= FIRST_ATOM_HEADER);
	uint64_t address = return_stack_peek(&flow->returns);
	size_t size = 0;
	struct region *region;

	if (!pops && last_atom)
		size = peek_address(cursor, &address);
	if (pops ? !flow->returns.depth || address & 3 : !size)
		return NULL;
	region = trace_stream_region(flow->walker.trace, address);
	if (UNLIKELY(!region->view) && !walker_view(&flow->walker, region))
		return NULL;
	if (pops)
		return_stack_pop(&flow->returns);
	else
		take_address(cursor, address, size);
	*offset = (uint32_t)(address - region->code.start);
	return region;
}

/* With branch broadcast, an address follows a direct branch and says what we know. */
INLINE bool take_known_address(const struct graph *graph, struct loop_cursor *cursor)
{
	uint64_t address;
	size_t size = peek_address(cursor, &address);

	if (!size || address != cursor->base + graph_block(graph, cursor->node)->offset)
		return false;
	take_address(cursor, address, size);
	return true;
}

INLINE struct loop_cursor loop_cursor_start(const struct flow *flow, const struct parser *parser,
					    const uint8_t *bytes)
{
	return (struct loop_cursor){bytes,
				    flow->walker.node,
				    NO_ATOMS,
				    flow->walker.region.code.start,
				    parser->history[0],
				    parser->history[1],
				    parser->history[2],
				    NULL};
}

/* Leaves the flow FLOW_AT_ADDRESS where the cursor is. */
INLINE void loop_cursor_stop(const struct loop_cursor *cursor, struct flow *flow,
			     struct parser *parser)
{
	struct walker *walker = &flow->walker;

	parser->history[0] = cursor->newest;
	parser->history[1] = cursor->older;
	parser->history[2] = cursor->oldest;
	walker->address = cursor->base + graph_block(walker->graph, cursor->node)->offset;
	walker_region(walker);
	walker->node = cursor->node;
	flow->followed = cursor->at != cursor->addressed;
}

#endif
