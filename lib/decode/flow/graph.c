#include "decode/flow/graph.h"

#include "base/bytes.h"
#include "base/number.h"

enum { FIRST_LINK_BITS = 10, FIRST_START_SLOTS = 1 << 12 };

static struct links links_new(unsigned bits)
{
	return (struct links){must_calloc((size_t)1 << bits, sizeof(struct link)), 0, 64 - bits};
}

static struct link *links_add(struct links *links, struct link link)
{
	struct link *slot;

	if (2 * links->count >= links_capacity(links)) {
		struct links old = *links;

		*links = links_new(64 - old.shift + 1);
		links->count = old.count;
		for (size_t i = 0; i < links_capacity(&old); i++)
			if (old.slots[i].target)
				*links_probe(links, old.slots[i].source, old.slots[i].target) =
					old.slots[i];
		free(old.slots);
	}
	slot = links_probe(links, link.source, link.target);
	*slot = link;
	links->count++;
	return slot;
}

void graph_init(struct graph *graph)
{
	*graph = (struct graph){.views = TABLE_OF(struct code_view),
				.starts = must_calloc(FIRST_START_SLOTS, sizeof *graph->starts),
				.start_slots = FIRST_START_SLOTS,
				.links = links_new(FIRST_LINK_BITS)};
	while (graph->edges.count < FIRST_NODE)
		VEC_PUSH(&graph->edges, (struct edge){EDGE_BLOCKED, 0});
	while (graph->blocks.count < FIRST_NODE / 2)
		VEC_PUSH(&graph->blocks, (struct block){0});
}

void graph_free(struct graph *graph)
{
	table_free(&graph->views);
	VEC_FREE(&graph->blocks);
	VEC_FREE(&graph->edges);
	free(graph->starts);
	free(graph->links.slots);
}

uint32_t graph_view(struct graph *graph, const struct code *code, struct graph_style style,
		    struct owner owner)
{
	struct code_view wanted = {.key = {code->bytes, code->image, code->offset, code->size,
					   style.wfx_is_p0 + 2U * style.return_stack, owner.pid,
					   owner.tid}};
	struct code_view *view = table_add(&graph->views, &wanted.key, NULL);

	view->style = style;
	return (uint32_t)table_index(&graph->views, view) + 1;
}

static struct block scan(const struct code_view *view, uint32_t offset)
{
	const uint8_t *bytes = view->key.bytes + offset;
	uint32_t most = (uint32_t)min_u64((view->key.size - offset) / 4, BLOCK_INSTRUCTION_LIMIT);

	for (uint32_t i = 0; i < most; i++) {
		uint32_t opcode = load_u32(bytes + 4 * (size_t)i);
		struct a64_instruction found;

		if (!a64_may_end_block(opcode))
			continue;
		found = a64_classify(opcode, view->style.wfx_is_p0);
		if (found.class != A64_PLAIN)
			return (struct block){.insns = i + (found.class != A64_UNDEFINED),
					      .displacement = found.displacement,
					      .ending = (uint8_t)found.class,
					      .branch = (uint8_t)found.branch,
					      .newer = found.newer};
	}
	return (struct block){.insns = most, .ending = A64_PLAIN};
}

/* The slot that has the block's node, or the free one where it belongs. */
static uint32_t *start_slot(const struct graph *graph, uint32_t view, uint32_t offset)
{
	for (uint64_t i = hash_word((uint64_t)view << 32 | offset, 32);; i++) {
		uint32_t *slot = &graph->starts[i & (graph->start_slots - 1)];
		const struct block *block = graph_block(graph, *slot);

		if (!*slot || (block->offset == offset && block->view == view))
			return slot;
	}
}

static void widen_starts(struct graph *graph)
{
	free(graph->starts);
	graph->start_slots *= 4;
	graph->starts = must_calloc(graph->start_slots, sizeof *graph->starts);
	for (uint32_t node = FIRST_NODE; node < graph->edges.count; node += 2)
		*start_slot(graph, graph_block(graph, node)->view,
			    graph_block(graph, node)->offset) = node;
}

uint32_t graph_node(struct graph *graph, uint32_t view, uint32_t offset)
{
	uint32_t *slot = start_slot(graph, view, offset);
	uint32_t node = (uint32_t)graph->edges.count;
	struct block block;

	if (*slot)
		return *slot;
	if (node == UINT32_MAX - 1)
		fatal("out of memory: too many blocks of code");
	block = scan(graph_view_at(graph, view), offset);
	block.view = view;
	block.offset = offset;
	VEC_PUSH(&graph->blocks, block);
	VEC_PUSH(&graph->edges, (struct edge){EDGE_UNKNOWN, 0});
	VEC_PUSH(&graph->edges, (struct edge){EDGE_UNKNOWN, 0});
	*slot = node;
	if (2 * graph->blocks.count > graph->start_slots)
		widen_starts(graph);
	return node;
}

static uint32_t destination(struct graph *graph, struct block block, bool taken)
{
	const struct code_view *view = graph_view_at(graph, block.view);
	uint64_t offset = block.offset + 4 * (uint64_t)block.insns;
	bool pushes = branch_links(block.branch) && view->style.return_stack;

	if (block.ending != A64_BRANCH && block.ending != A64_WAYPOINT)
		return EDGE_BLOCKED;
	if (block.ending == A64_BRANCH && !taken && block.branch != BRANCH_CONDITIONAL)
		return EDGE_BLOCKED;
	if (branch_is_indirect(block.branch))
		return pushes ? EDGE_INDIRECT_CALL : EDGE_INDIRECT;
	if (block.ending == A64_BRANCH && taken)
		offset += (uint64_t)(int64_t)block.displacement - 4;
	if (offset >= view->key.size)
		return EDGE_BLOCKED;
	return graph_node(graph, block.view, (uint32_t)offset) + (pushes ? EDGE_PUSHES : 0);
}

void graph_follow(struct graph *graph, uint32_t edge)
{
	uint32_t next = destination(graph, *graph_block(graph, edge), edge & 1);

	graph->edges.items[edge].next = next;
	graph->followed_newer |= graph_block(graph, edge)->newer;
}

struct link *graph_add_link(struct graph *graph, uint32_t source, uint64_t target)
{
	uint32_t node = graph_node(graph, (uint32_t)(target >> 32), (uint32_t)target);

	return links_add(&graph->links, (struct link){target, source, node, 0});
}
