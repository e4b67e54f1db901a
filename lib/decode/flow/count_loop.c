#include "decode/flow/loop_cursor.h"

/* Takes the indirect branch that the next atom stands for, if its target is at hand. */
INLINE bool take_indirect(struct flow *flow, struct loop_cursor *cursor, bool return_stack,
			  bool links)
{
	struct graph *graph = flow->walker.graph;
	uint32_t offset;
	const struct region *region = take_target(flow, cursor, return_stack, &offset);
	struct link *link;
	uint64_t target;

	if (!region)
		return false;
	target = (uint64_t)region->view << 32 | offset;
	link = links_probe(&graph->links, cursor->node, target);
	if (UNLIKELY(!link->target))
		link = graph_add_link(graph, cursor->node, target);
	link->count++;
	if (return_stack && links)
		return_stack_push(&flow->returns, address_after(graph, cursor));
	cursor->node = link->node;
	cursor->base = region->code.start;
	cursor->atoms >>= 1;
	return true;
}

/* False if it stopped at an atom that the flow must take. */
INLINE bool take_atoms(struct flow *flow, struct loop_cursor *cursor, bool return_stack)
{
	struct graph *graph = flow->walker.graph;
	struct edge *edges = graph->edges.items;

	do {
		struct edge *edge = &edges[cursor->node + (cursor->atoms & 1)];
		uint32_t next = edge->next;

		if (LIKELY(next >= FIRST_NODE)) {
			if (return_stack && next & EDGE_PUSHES) {
				return_stack_push(&flow->returns, address_after(graph, cursor));
				next -= EDGE_PUSHES;
			}
			edge->count++;
			cursor->node = next;
			cursor->atoms >>= 1;
			continue;
		}
		if (UNLIKELY(next == EDGE_UNKNOWN))
			graph_follow(graph, (uint32_t)(edge - edges));
		else if (next == EDGE_BLOCKED ||
			 !take_indirect(flow, cursor, return_stack, next == EDGE_INDIRECT_CALL))
			return false;
		edges = graph->edges.items;
	} while (cursor->atoms != NO_ATOMS);
	return true;
}

INLINE struct loop_cursor run(struct flow *flow, struct loop_cursor cursor, bool return_stack)
{
	while (cursor.at < cursor.end) {
		if (LIKELY(*cursor.at >= FIRST_ATOM_HEADER)) {
			cursor.atoms = packet_atoms[*cursor.at++ - FIRST_ATOM_HEADER];
			if (!take_atoms(flow, &cursor, return_stack))
				break;
		} else if (!take_aside(flow->walker.graph, &cursor)) {
			break;
		}
	}
	return cursor;
}

void count_loop(struct loop *loop)
{
	struct loop_cursor cursor = loop_cursor_start(loop);

	if (loop->flow->walker.style.return_stack)
		cursor = run(loop->flow, cursor, true);
	else
		cursor = run(loop->flow, cursor, false);
	loop_cursor_stop(&cursor, loop);
}
