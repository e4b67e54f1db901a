/* The cursor of the loops that read atoms, addresses, timestamps and cycle counts straight from the
 * bytes, for A64 code. */
#ifndef DECODE_FLOW_LOOP_CURSOR_H
#define DECODE_FLOW_LOOP_CURSOR_H

#include "arm/plain_address.h"
#include "base/bytes.h"
#include "base/number.h"
#include "decode/flow/loop.h"

/* Everything that changes, in one local struct so that it can live in registers. */
struct loop_cursor {
	const uint8_t *at, *end; /* packets may begin before `end` */
	uint32_t node, atoms;
	uint64_t base; /* the address at which the node's view is mapped */
	struct address_history history;
	const uint8_t *addressed; /* the end of the last address packet */
	uint64_t tick_bytes; /* the low 56 bits of the time as packets spell them, 7 in each byte */
	bool has_timestamp;  /* one was taken, and not yet told to the trace stream */
	bool takes_timestamps, commits_in_cycle_counts;
};

#define CONTINUATION_BITS UINT64_C(0x8080808080808080)

/* The size of a count of up to three bytes; of a longer one, more than any packet has. */
INLINE size_t count_size(const uint8_t *bytes)
{
	uint32_t last_bytes = ~load_u32(bytes) & 0x808080;

	return last_bytes ? (size_t)__builtin_ctz(last_bytes) / 8 + 1 : MARGIN;
}

INLINE bool take_timestamp(struct loop_cursor *cursor)
{
	uint64_t bytes = load_u64(cursor->at + 1);
	uint64_t last_bytes = ~bytes & CONTINUATION_BITS;
	uint64_t given = last_bytes ^ (last_bytes - 1);
	size_t size;

	if (!last_bytes || !cursor->takes_timestamps)
		return false;
	size = (size_t)__builtin_ctzll(last_bytes) / 8 + 2;
	if (*cursor->at & 1 && (size += count_size(cursor->at + size)) >= MARGIN)
		return false;
	cursor->at += size;
	cursor->tick_bytes = (cursor->tick_bytes & ~given) | (bytes & given);
	cursor->has_timestamp = true;
	return true;
}

/* Of a timestamp or a cycle count. */
INLINE bool is_timing_header(unsigned header)
{
	return header == 0x02 || header == 0x03 || (header >= 0x0c && header <= 0x1f);
}

/* Takes a timestamp or a cycle count. Without speculation, commits mean nothing. */
INLINE bool take_timing(struct loop_cursor *cursor)
{
	unsigned header = *cursor->at;
	size_t size = 1;

	if (LIKELY((header & ~1U) == 0x02))
		return take_timestamp(cursor);
	if (!is_timing_header(header))
		return false;
	size += header <= 0x0d;
	if ((header & ~1U) == 0x0e && cursor->commits_in_cycle_counts)
		size += count_size(cursor->at + size);
	if (header == 0x0e && size < MARGIN)
		size += count_size(cursor->at + size);
	cursor->at += size < MARGIN ? size : 0;
	return size < MARGIN;
}

/* The size of the A64 address packet at the cursor, or 0. */
INLINE size_t peek_address(const struct loop_cursor *cursor, uint64_t *address)
{
	const struct address_form *form = plain_address_form(load_u16(cursor->at));

	*address = plain_address_read(form, cursor->at, &cursor->history);
	return form->size;
}

INLINE void take_address(struct loop_cursor *cursor, uint64_t address, size_t size)
{
	cursor->at += size;
	cursor->addressed = cursor->at;
	address_history_push(&cursor->history, address);
}

/* The region of an indirect branch's target, or NULL if the graph cannot have it. */
INLINE const struct region *target_region(struct flow *flow, uint64_t address)
{
	struct region *region =
		address & 3 ? NULL : trace_stream_region(flow->walker.trace, address);

	return region && walker_view(&flow->walker, region) ? region : NULL;
}

/* Takes the target of the indirect branch that the next atom stands for, from an address packet or
 * the return stack, and returns its region. NULL, with nothing taken, if it is not at hand. */
INLINE const struct region *take_target(struct flow *flow, struct loop_cursor *cursor,
					bool return_stack, uint32_t *offset)
{
	struct loop_cursor ahead = *cursor;
	bool last_atom = cursor->atoms >> 1 == NO_ATOMS;
	uint64_t address = return_stack_peek(&flow->returns);
	size_t size = 0;
	const struct region *region;
	bool pops;

	while (last_atom && UNLIKELY(*ahead.at < 0x80))
		if (!take_timing(&ahead) || ahead.at > ahead.end)
			return NULL;
	pops = return_stack && (!last_atom || *ahead.at >= FIRST_ATOM_HEADER);
	if (!pops && last_atom)
		size = peek_address(&ahead, &address);
	if ((pops ? !flow->returns.depth : !size) || !(region = target_region(flow, address)))
		return NULL;
	*cursor = ahead;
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

/* Takes a packet that is no atom, if it tells nothing new of the flow. */
INLINE bool take_aside(const struct graph *graph, struct loop_cursor *cursor)
{
	bool addressed = cursor->addressed == cursor->at;

	if (!take_timing(cursor))
		return take_known_address(graph, cursor);
	cursor->addressed = addressed ? cursor->at : NULL;
	return true;
}

INLINE struct loop_cursor loop_cursor_start(const struct loop *loop)
{
	const struct parser *parser = loop->parser;
	struct loop_cursor cursor = {.at = loop->at,
				     .end = loop->end - MARGIN,
				     .node = loop->flow->walker.node,
				     .atoms = NO_ATOMS,
				     .base = loop->flow->walker.region.code.start,
				     .history = address_history_of(parser),
				     .takes_timestamps = loop->takes_timestamps,
				     .commits_in_cycle_counts = parser->commits_in_cycle_counts};

	for (unsigned i = 0; i < 8; i++)
		cursor.tick_bytes |= (parser->ticks >> 7 * i & 0x7f) << 8 * i;
	return cursor;
}

/* Tells the parser and the trace stream of the last timestamp, if one was taken. */
INLINE void loop_cursor_tell_time(struct loop_cursor *cursor, struct loop *loop)
{
	uint64_t ticks = cursor->tick_bytes & ~CONTINUATION_BITS;

	if (!cursor->has_timestamp)
		return;
	ticks = (ticks & 0x007f007f007f007f) | (ticks & 0x7f007f007f007f00) >> 1;
	ticks = (ticks & 0x00003fff00003fff) | (ticks & 0x3fff00003fff0000) >> 2;
	ticks = (ticks & 0x000000000fffffff) | (ticks & 0x0fffffff00000000) >> 4;
	loop->parser->ticks = loop->parser->ticks >> 56 << 56 | ticks;
	loop->took_timestamp = true;
	cursor->has_timestamp = false;
	trace_stream_pass_timestamp(loop->flow->walker.trace,
				    loop->position + (uint64_t)(cursor->at - loop->at),
				    loop->parser->ticks);
}

INLINE void loop_cursor_stop(struct loop_cursor *cursor, struct loop *loop)
{
	struct walker *walker = &loop->flow->walker;

	loop_cursor_tell_time(cursor, loop);
	loop->parser->history[0] = cursor->history.newest;
	loop->parser->history[1] = cursor->history.older;
	loop->parser->history[2] = cursor->history.oldest;
	walker->address = cursor->base + graph_block(walker->graph, cursor->node)->offset;
	walker->node = cursor->node;
	loop->flow->followed = cursor->at != cursor->addressed;
	loop->at = cursor->at;
	loop->atoms = cursor->atoms;
}

#endif
