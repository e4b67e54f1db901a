#include "decode/flow/loop_cursor.h"

struct call_loop {
	struct loop_cursor cursor;
	struct loop *outer;
	struct flow *flow;
	struct graph *graph;
	struct image *image;
	uint64_t view_offset; /* the file offset of the cursor's view */
	struct extent extent; /* in offsets from that */
	uint64_t insns;	      /* not yet reported */
};

INLINE struct place place_in_view(const struct call_loop *loop, uint64_t offset)
{
	return (struct place){loop->cursor.base + offset, loop->image, loop->view_offset + offset};
}

INLINE struct place place_of_cursor(const struct call_loop *loop)
{
	return place_in_view(loop, graph_block(loop->graph, loop->cursor.node)->offset);
}

INLINE bool within_extent(const struct call_loop *loop, uint32_t node)
{
	return graph_block(loop->graph, node)->offset - loop->extent.start < loop->extent.size;
}

/* The cursor is at the branch's target. False if the sink wants elements from here on. */
INLINE bool report(struct call_loop *loop, struct place from, enum branch_kind branch)
{
	struct trace_stream *trace = loop->flow->walker.trace;
	struct branch_event event = {loop->insns, from, place_of_cursor(loop), branch};

	loop_cursor_tell_time(&loop->cursor, loop->outer);
	trace->stats->instructions += loop->insns;
	loop->insns = 0;
	loop->extent = trace->sink->fast_path->on_branch(trace->sink_state, &event);
	loop->extent.start -= loop->view_offset;
	return within_extent(loop, loop->cursor.node);
}

/* Moves the cursor to where the next atom's indirect branch went, if that is at hand. */
INLINE bool find_target(struct call_loop *loop, bool return_stack)
{
	struct loop_cursor *cursor = &loop->cursor;
	uint32_t offset;
	const struct region *region = take_target(loop->flow, cursor, return_stack, &offset);
	const struct link *link;
	uint64_t target;

	if (!region)
		return false;
	target = (uint64_t)region->view << 32 | offset;
	link = links_probe(&loop->graph->links, cursor->node, target);
	if (UNLIKELY(!link->target))
		link = graph_add_link(loop->graph, cursor->node, target);
	cursor->node = link->node;
	cursor->base = region->code.start;
	loop->image = region->code.image;
	loop->view_offset = region->code.offset;
	return true;
}

/* Takes an atom that may leave the extent. False if the flow must go on from here. */
INLINE bool take_branch_event(struct call_loop *loop, uint32_t next, bool return_stack)
{
	struct loop_cursor *cursor = &loop->cursor;
	struct block block = *graph_block(loop->graph, cursor->node);
	struct place from = place_in_view(loop, block.offset + 4 * (uint64_t)block.insns - 4);
	bool links = branch_links(block.branch);

	if (!(cursor->atoms & 1) || block.ending != A64_BRANCH || next == EDGE_BLOCKED)
		return false;
	if (next >= FIRST_NODE)
		cursor->node = next & ~(uint32_t)EDGE_PUSHES;
	else if (!find_target(loop, return_stack))
		return false;
	if (return_stack && links)
		return_stack_push(&loop->flow->returns, from.addr + 4);
	cursor->atoms >>= 1;
	loop->insns += block.insns;
	return report(loop, from, block.branch);
}

INLINE bool take_atoms(struct call_loop *loop, bool return_stack)
{
	struct loop_cursor *cursor = &loop->cursor;
	struct graph *graph = loop->graph;

	do {
		uint32_t edge = cursor->node + (cursor->atoms & 1);
		uint32_t next = graph->edges.items[edge].next;
		const struct block *block = graph_block(graph, cursor->node);

		if (LIKELY(next >= FIRST_NODE && block->branch != BRANCH_CALL &&
			   within_extent(loop, next))) {
			loop->insns += block->insns;
			cursor->node = next;
			cursor->atoms >>= 1;
		} else if (UNLIKELY(next == EDGE_UNKNOWN)) {
			graph_follow(graph, edge);
		} else if (!take_branch_event(loop, next, return_stack)) {
			return false;
		}
	} while (cursor->atoms != NO_ATOMS);
	return true;
}

void call_loop(struct loop *outer)
{
	struct walker *walker = &outer->flow->walker;
	struct trace_stream *trace = walker->trace;
	bool return_stack = walker->style.return_stack;
	struct call_loop loop = {loop_cursor_start(outer),
				 outer,
				 outer->flow,
				 walker->graph,
				 walker->region.code.image,
				 .view_offset = walker->region.code.offset};
	struct loop_cursor *cursor = &loop.cursor;
	struct place place = place_of_cursor(&loop);

	loop.extent = trace->sink->fast_path->extent(trace->sink_state, &place);
	loop.extent.start -= loop.view_offset;
	if (!within_extent(&loop, cursor->node))
		return;
	while (cursor->at < cursor->end) {
		if (LIKELY(*cursor->at >= FIRST_ATOM_HEADER)) {
			cursor->atoms = packet_atoms[*cursor->at++ - FIRST_ATOM_HEADER];
			if (!take_atoms(&loop, return_stack))
				break;
		} else if (!take_aside(loop.graph, cursor)) {
			break;
		}
	}
	place = place_of_cursor(&loop);
	trace->stats->instructions += loop.insns;
	if (loop.insns)
		trace->sink->fast_path->on_instructions(trace->sink_state, loop.insns, &place);
	loop_cursor_stop(cursor, outer);
}
