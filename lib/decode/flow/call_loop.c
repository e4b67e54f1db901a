#include "decode/flow/call_loop.h"

#include "decode/flow/loop_cursor.h"

struct strider {
	struct runner runner;
	struct flow *flow;
	struct graph *graph;
	struct image *image;
	uint64_t view_offset; /* the file offset of the runner's view */
	struct extent extent; /* in offsets from that */
	uint64_t insns;	      /* not yet reported */
};

INLINE struct place place_in_view(const struct strider *strider, uint64_t offset)
{
	return (struct place){strider->runner.base + offset, strider->image,
			      strider->view_offset + offset};
}

INLINE struct place place_of_runner(const struct strider *strider)
{
	return place_in_view(strider, graph_block(strider->graph, strider->runner.node)->offset);
}

INLINE bool within_extent(const struct strider *strider, uint32_t node)
{
	return graph_block(strider->graph, node)->offset - strider->extent.start <
	       strider->extent.size;
}

/* The runner is at the branch's target. False if the sink wants elements from here on. */
INLINE bool report(struct strider *strider, struct place from, enum branch_kind branch)
{
	struct strand *strand = strider->flow->walker.strand;
	struct leap leap = {strider->insns, from, place_of_runner(strider), branch};

	strand->ledger->instructions += strider->insns;
	strider->insns = 0;
	strider->extent = strand->sink->shortcut->leap(strand->sink_state, &leap);
	strider->extent.start -= strider->view_offset;
	return within_extent(strider, strider->runner.node);
}

/* Moves the runner to where the next atom's indirect branch went, if that is at hand. */
INLINE bool find_target(struct strider *strider, bool return_stack)
{
	struct runner *runner = &strider->runner;
	uint32_t offset;
	const struct region *region = take_target(strider->flow, runner, return_stack, &offset);
	const struct link *link;
	uint64_t target;

	if (!region)
		return false;
	target = (uint64_t)region->view << 32 | offset;
	link = links_probe(&strider->graph->links, runner->node, target);
	if (UNLIKELY(!link->target))
		link = graph_add_link(strider->graph, runner->node, target);
	runner->node = link->node;
	runner->base = region->code.start;
	strider->image = region->code.image;
	strider->view_offset = region->code.offset;
	return true;
}

/* Takes an atom that may leave the extent. False if the flow must go on from here. */
INLINE bool take_leap(struct strider *strider, uint32_t next, bool return_stack)
{
	struct runner *runner = &strider->runner;
	struct block block = *graph_block(strider->graph, runner->node);
	struct place from = place_in_view(strider, block.offset + 4 * (uint64_t)block.insns - 4);
	bool links = branch_links(block.branch);

	if (!(runner->atoms & 1) || block.ending != A64_BRANCH || next == EDGE_BLOCKED)
		return false;
	if (next >= FIRST_NODE)
		runner->node = next & ~(uint32_t)EDGE_PUSHES;
	else if (!find_target(strider, return_stack))
		return false;
	if (return_stack && links)
		return_stack_push(&strider->flow->returns, from.addr + 4);
	runner->atoms >>= 1;
	strider->insns += block.insns;
	return report(strider, from, block.branch);
}

INLINE bool take_atoms(struct strider *strider, bool return_stack)
{
	struct runner *runner = &strider->runner;
	struct graph *graph = strider->graph;

	do {
		uint32_t edge = runner->node + (runner->atoms & 1);
		uint32_t next = graph->edges.items[edge].next;
		const struct block *block = graph_block(graph, runner->node);

		if (LIKELY(next >= FIRST_NODE && block->branch != BRANCH_CALL &&
			   within_extent(strider, next))) {
			strider->insns += block->insns;
			runner->node = next;
			runner->atoms >>= 1;
		} else if (UNLIKELY(next == EDGE_UNKNOWN)) {
			graph_follow(graph, edge);
		} else if (!take_leap(strider, next, return_stack)) {
			return false;
		}
	} while (runner->atoms != NO_ATOMS);
	return true;
}

size_t stride(struct flow *flow, struct parser *parser, const uint8_t *bytes, size_t size,
	      uint32_t *atoms)
{
	struct walker *walker = &flow->walker;
	struct strand *strand = walker->strand;
	bool return_stack = walker->style.return_stack;

	*atoms = NO_ATOMS;
	if (size <= MARGIN || strand->skipped || !walker_find_node(walker))
		return 0;
	struct strider strider = {runner_start(flow, parser, bytes), flow, walker->graph,
				  walker->region.code.image,
				  .view_offset = walker->region.code.offset};
	struct runner *runner = &strider.runner;
	struct place place = place_of_runner(&strider);

	strider.extent = strand->sink->shortcut->extent(strand->sink_state, &place);
	strider.extent.start -= strider.view_offset;
	if (!within_extent(&strider, runner->node))
		return 0;
	while (runner->at < bytes + size - MARGIN) {
		if (LIKELY(*runner->at >= FIRST_ATOM_HEADER)) {
			runner->atoms = packet_atoms[*runner->at++ - FIRST_ATOM_HEADER];
			if (!take_atoms(&strider, return_stack))
				break;
		} else if (!take_known_address(strider.graph, runner)) {
			break;
		}
	}
	if (strider.insns)
		report(&strider, place_of_runner(&strider), BRANCH_JUMP);
	runner_stop(runner, flow, parser);
	*atoms = runner->atoms;
	return (size_t)(runner->at - bytes);
}
