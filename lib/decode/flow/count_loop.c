#include "decode/flow/count_loop.h"

#include "decode/flow/loop_cursor.h"

/* Takes the indirect branch that the next atom stands for, if its target is at hand. */
INLINE bool take_indirect(struct flow *flow, struct runner *runner, bool return_stack, bool links)
{
	struct graph *graph = flow->walker.graph;
	uint32_t offset;
	const struct region *region = take_target(flow, runner, return_stack, &offset);
	struct link *link;
	uint64_t target;

	if (!region)
		return false;
	target = (uint64_t)region->view << 32 | offset;
	link = links_probe(&graph->links, runner->node, target);
	if (UNLIKELY(!link->target))
		link = graph_add_link(graph, runner->node, target);
	link->count++;
	if (return_stack && links)
		return_stack_push(&flow->returns, address_after(graph, runner));
	runner->node = link->node;
	runner->base = region->code.start;
	runner->atoms >>= 1;
	return true;
}

/* False if it stopped at an atom that the flow must take. */
INLINE bool take_atoms(struct flow *flow, struct runner *runner, bool return_stack)
{
	struct graph *graph = flow->walker.graph;
	struct edge *edges = graph->edges.items;

	do {
		struct edge *edge = &edges[runner->node + (runner->atoms & 1)];
		uint32_t next = edge->next;

		if (LIKELY(next >= FIRST_NODE)) {
			if (return_stack && next & EDGE_PUSHES) {
				return_stack_push(&flow->returns, address_after(graph, runner));
				next -= EDGE_PUSHES;
			}
			edge->count++;
			runner->node = next;
			runner->atoms >>= 1;
			continue;
		}
		if (UNLIKELY(next == EDGE_UNKNOWN))
			graph_follow(graph, (uint32_t)(edge - edges));
		else if (next == EDGE_BLOCKED ||
			 !take_indirect(flow, runner, return_stack, next == EDGE_INDIRECT_CALL))
			return false;
		edges = graph->edges.items;
	} while (runner->atoms != NO_ATOMS);
	return true;
}

INLINE struct runner run(struct flow *flow, struct runner runner, const uint8_t *end,
			 bool return_stack)
{
	while (runner.at < end) {
		if (LIKELY(*runner.at >= FIRST_ATOM_HEADER)) {
			runner.atoms = packet_atoms[*runner.at++ - FIRST_ATOM_HEADER];
			if (!take_atoms(flow, &runner, return_stack))
				break;
		} else if (!take_known_address(flow->walker.graph, &runner)) {
			break;
		}
	}
	return runner;
}

size_t sprint(struct flow *flow, struct parser *parser, const uint8_t *bytes, size_t size,
	      uint32_t *atoms)
{
	struct walker *walker = &flow->walker;
	struct runner runner;

	*atoms = NO_ATOMS;
	if (size <= MARGIN || !walker_find_node(walker))
		return 0;
	runner = runner_start(flow, parser, bytes);
	if (walker->style.return_stack)
		runner = run(flow, runner, bytes + size - MARGIN, true);
	else
		runner = run(flow, runner, bytes + size - MARGIN, false);
	runner_stop(&runner, flow, parser);
	*atoms = runner.atoms;
	return (size_t)(runner.at - bytes);
}
