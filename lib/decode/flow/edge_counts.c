#include "decode/flow/edge_counts.h"

/* Passes through a block, of which `taken` went on to `target`. */
struct passes {
	uint32_t node, target;
	uint64_t not_taken, taken;
};

static size_t passes_size(const struct graph *graph)
{
	return graph->block_count + links_capacity(&graph->links);
}

/* Those along a block's two edges or, for an index past the blocks, along a link. */
static struct passes passes_at(const struct graph *graph, size_t index)
{
	const struct edge *edges;

	if (index >= graph->block_count) {
		const struct link *link = &graph->links.slots[index - graph->block_count];

		return (struct passes){link->source, link->node, 0, link->count};
	}
	edges = &graph->edges[2 * index];
	return (struct passes){2 * (uint32_t)index, edges[1].next, edges[0].count, edges[1].count};
}

static bool get_count(const void *self, enum count_kind kind, size_t index, struct count *count)
{
	const struct graph *graph = self;
	struct passes passes = passes_at(graph, index);
	const struct block *block = graph_block(graph, passes.node);
	const struct code_view *view;

	if (kind == COUNT_RANGES ? !passes.not_taken && !passes.taken
				 : !passes.taken || block->ending != A64_BRANCH)
		return false;
	view = graph_view_at(graph, block->view);
	*count = (struct count){.key = {.offset = view->key.offset + block->offset,
					.other = 4 * ((uint64_t)block->insns - 1),
					.image = view->key.image,
					.pid = view->key.pid,
					.tid = view->key.tid,
					.detail = block->insns},
				.count = passes.taken};
	if (kind == COUNT_RANGES) {
		count->count += passes.not_taken;
		count->not_taken = block->ending == A64_BRANCH ? passes.not_taken : 0;
		return true;
	}
	count->key.offset += count->key.other;
	count->key.detail = block->branch;
	count->key.other = 0;
	if (graph->like_simpleperf && branch_is_indirect(block->branch))
		return true;
	block = graph_block(graph, passes.target);
	view = graph_view_at(graph, block->view);
	count->key.other = view->key.offset + block->offset;
	count->key.to_image = view->key.image;
	return true;
}

struct count_source graph_counts(const struct graph *graph)
{
	return (struct count_source){graph, passes_size(graph), get_count};
}

static uint64_t instructions_at(const struct graph *graph, size_t index)
{
	struct passes passes = passes_at(graph, index);

	return (passes.not_taken + passes.taken) * graph_block(graph, passes.node)->insns;
}

uint64_t graph_instructions(const struct graph *graph)
{
	uint64_t instructions = 0;

	for (size_t i = 0; i < passes_size(graph); i++)
		instructions += instructions_at(graph, i);
	return instructions;
}

uint64_t graph_make_room(struct graph *graph, struct counters *counters)
{
	uint64_t instructions = 0;
	struct count count;

	run_table_flush(graph);
	for (size_t i = 0; i < graph->block_count; i++) {
		struct edge *edges = &graph->edges[2 * i];

		if (max_u64(edges[0].count, edges[1].count) <= UINT32_MAX - GRAPH_ROOM)
			continue;
		if (get_count(graph, COUNT_RANGES, i, &count))
			counts_add(&counters->ranges, &count);
		if (get_count(graph, COUNT_BRANCHES, i, &count))
			counts_add(&counters->branches, &count);
		instructions += instructions_at(graph, i);
		edges[0].count = edges[1].count = 0;
	}
	return instructions;
}
