#include "decode/flow/graph.h"

#include "base/bytes.h"
#include "base/huge_pages.h"
#include "base/number.h"

enum { FIRST_LINK_BITS = 10, FIRST_BLOCK_CAPACITY = 1 << 10 };

static struct links links_new(unsigned bits)
{
	return (struct links){large_table_new(sizeof(struct link) << bits), 0, 64 - bits};
}

static void links_free(struct links *links)
{
	large_table_free(links->slots, links_capacity(links) * sizeof(struct link));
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
		links_free(&old);
	}
	slot = links_probe(links, link.source, link.target);
	*slot = link;
	links->count++;
	return slot;
}

/* The slot that has the block's node, or the free one where it belongs. Blocks that are neighbours
 * in the code share a cache line, since they are found together. */
static uint32_t *start_slot(const struct graph *graph, uint32_t view, uint32_t offset)
{
	for (uint64_t i = hash_word((uint64_t)view << 32 | offset >> 6, 32) + (offset >> 3 & 7);;
	     i++) {
		uint32_t *slot = &graph->starts[i & (2 * graph->block_capacity - 1)];
		const struct block *block = graph_block(graph, *slot);

		if (!*slot || (block->offset == offset && block->view == view))
			return slot;
	}
}

/* The three arrays lie in one allocation, to share huge pages. */
static size_t arrays_size(size_t capacity)
{
	return capacity * (2 * sizeof(struct edge) + 2 * sizeof(uint32_t) + sizeof(struct block));
}

static void make_arrays(struct graph *graph, size_t capacity)
{
	graph->block_capacity = capacity;
	graph->edges = large_table_new(arrays_size(capacity));
	graph->starts = (uint32_t *)(graph->edges + 2 * capacity);
	graph->blocks = (struct block *)(graph->starts + 2 * capacity);
}

static void grow_arrays(struct graph *graph)
{
	struct graph old = *graph;

	make_arrays(graph, 4 * old.block_capacity);
	memcpy(graph->edges, old.edges, 2 * old.block_count * sizeof *old.edges);
	memcpy(graph->blocks, old.blocks, old.block_count * sizeof *old.blocks);
	large_table_free(old.edges, arrays_size(old.block_capacity));
	for (size_t i = FIRST_NODE / 2; i < graph->block_count; i++)
		*start_slot(graph, graph->blocks[i].view, graph->blocks[i].offset) =
			2 * (uint32_t)i;
}

static void start_empty(struct graph *graph)
{
	graph->block_count = FIRST_NODE / 2;
	run_log_clear(&graph->log);
	graph->links = links_new(FIRST_LINK_BITS);
	make_arrays(graph, FIRST_BLOCK_CAPACITY);
	run_table_init(&graph->runs[0], false);
	run_table_init(&graph->runs[1], true);
}

static void free_blocks(struct graph *graph)
{
	large_table_free(graph->edges, arrays_size(graph->block_capacity));
	links_free(&graph->links);
	run_table_free(&graph->runs[0]);
	run_table_free(&graph->runs[1]);
}

void graph_init(struct graph *graph)
{
	*graph = (struct graph){.views = TABLE_OF(struct code_view), .batch_blocks = 1};
	start_empty(graph);
}

void graph_clear(struct graph *graph)
{
	free_blocks(graph);
	start_empty(graph);
}

void graph_free(struct graph *graph)
{
	table_free(&graph->views);
	run_log_free(&graph->log);
	free_blocks(graph);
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

/* Fills in a block that has only its place. */
static void scan(const struct code_view *view, struct block *block)
{
	const uint8_t *bytes = view->key.bytes + block->offset;
	uint32_t most =
		(uint32_t)min_u64((view->key.size - block->offset) / 4, BLOCK_INSTRUCTION_LIMIT);

	block->insns = most;
	for (uint32_t i = 0; i < most; i++) {
		uint32_t opcode = load_u32(bytes + 4 * (size_t)i);
		struct a64_instruction found;

		if (!a64_may_end_block(opcode))
			continue;
		found = a64_classify(opcode, view->style.wfx_is_p0);
		if (found.class == A64_PLAIN)
			continue;
		block->insns = i + (found.class != A64_UNDEFINED);
		block->displacement = found.displacement;
		block->ending = found.class;
		block->branch = found.branch;
		block->newer = found.newer;
		break;
	}
}

uint32_t graph_node(struct graph *graph, uint32_t view, uint32_t offset)
{
	const struct code_view *code = graph_view_at(graph, view);
	uint32_t node = 2 * (uint32_t)graph->block_count, *slot;

	__builtin_prefetch(code->key.bytes + offset); /* most blocks that are asked for are new */
	slot = start_slot(graph, view, offset);
	if (*slot)
		return *slot;
	if (node == UINT32_MAX - 1)
		fatal("out of memory: too many blocks of code");
	graph->blocks[graph->block_count] = (struct block){view, offset, .ending = A64_PLAIN};
	scan(code, &graph->blocks[graph->block_count++]);
	*slot = node;
	if (graph->block_count == graph->block_capacity)
		grow_arrays(graph);
	return node;
}

static uint32_t destination(struct graph *graph, struct block block, bool taken)
{
	const struct code_view *view = graph_view_at(graph, block.view);
	uint64_t offset = block_end(&block);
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

	graph->edges[edge].next = next;
	graph->followed_newer |= graph_block(graph, edge)->newer;
}

struct link *graph_add_link(struct graph *graph, uint32_t source, uint64_t target)
{
	uint32_t node = graph_node(graph, (uint32_t)(target >> 32), (uint32_t)target);

	return links_add(&graph->links, (struct link){target, source, node, 0});
}
