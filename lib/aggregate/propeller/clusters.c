#include "aggregate/propeller/clusters.h"

#include "aggregate/autofdo/counts.h"
#include "aggregate/propeller/ext_tsp.h"
#include "base/number.h"
#include "base/search.h"
#include "record/source_lines.h"

/* A block with code, and the empty ones before it. They have one address, so a branch to it may
 * have meant any of them, and they stay together. */
struct code_block {
	const struct basic_block *first, *last;
	uint64_t start, end; /* file offsets */
	uint64_t count;
	uint64_t jumps; /* to its start */
	bool follows;	/* the block before it can fall through to it */
	uint32_t node;	/* in the graph; NO_ID if it never ran */
};

struct function_graph {
	VEC(struct code_block) blocks; /* by start */
	VEC(const struct code_block *) of_node;
	struct layout_graph graph;
	bool has_jump_table;
};

struct block_id {
	uint32_t key;
};

static void add_blocks(struct function_graph *function, const struct block_range *range,
		       const struct counts *counts)
{
	const struct basic_block *first = range->blocks.items;
	bool follows = false;

	VEC_EACH (block, &range->blocks) {
		uint64_t start = range->start + block->at;

		function->has_jump_table |= block->flags & BLOCK_BRANCHES_INDIRECTLY;
		if (!block->size)
			continue;
		VEC_PUSH(&function->blocks,
			 (struct code_block){first, block, start, start + block->size,
					     counts_over(counts, start, 0).first,
					     .follows = follows, .node = NO_ID});
		follows = block->flags & BLOCK_FALLS_THROUGH;
		first = block + 1;
	}
}

static struct code_block *block_at(const struct function_graph *function, uint64_t offset)
{
	size_t index;

	VEC_PARTITION(index, block, &function->blocks, block->end <= offset);
	return index < function->blocks.count && function->blocks.items[index].start <= offset
		       ? &function->blocks.items[index]
		       : NULL;
}

static uint32_t node_of(struct function_graph *function, struct code_block *block)
{
	if (block->node == NO_ID) {
		block->node = (uint32_t)function->of_node.count;
		VEC_PUSH(&function->of_node, block);
		VEC_PUSH(&function->graph.nodes,
			 (struct layout_node){block->end - block->start, block->count});
	}
	return block->node;
}

static void add_edge(struct function_graph *function, struct code_block *from,
		     struct code_block *to, uint64_t count)
{
	struct layout_edge edge = {node_of(function, from), 0, count};

	edge.to = node_of(function, to);
	VEC_PUSH(&function->graph.edges, edge);
}

static void add_jumps(struct function_graph *function, struct code_block *from,
		      const struct profile_image *image)
{
	size_t i;

	VEC_PARTITION(i, branch, &image->branches, branch->from < from->start);
	for (; i < image->branches.count && image->branches.items[i].from < from->end; i++) {
		const struct profile_branch *branch = &image->branches.items[i];
		struct code_block *to = block_at(function, branch->to);

		if (branch->to_image != image || !to || to->start != branch->to ||
		    branch_links(branch->kind) || branch->kind == BRANCH_RETURN ||
		    branch->kind == BRANCH_EXCEPTION_RETURN)
			continue;
		to->jumps = add_saturating(to->jumps, branch->count);
		add_edge(function, from, to, branch->count);
	}
}

/* What reached a block and did not jump there fell through. */
static void add_fall_through(struct function_graph *function, struct code_block *to)
{
	uint64_t count = to->count - min_u64(to->count, to->jumps);

	if (to->follows && count && to[-1].count)
		add_edge(function, to - 1, to, min_u64(count, to[-1].count));
}

static void make_graph(struct function_graph *function, struct code_block *entry,
		       const struct profile_image *image)
{
	node_of(function, entry);
	VEC_EACH (block, &function->blocks)
		if (block->count)
			node_of(function, block);
	VEC_EACH (block, &function->blocks)
		add_jumps(function, block, image);
	VEC_EACH (block, &function->blocks)
		add_fall_through(function, block);
}

/* Clang stops at an id that it has seen before. */
static void list_ids(struct cluster *cluster, struct table *listed, const struct code_block *block)
{
	bool added;

	for (const struct basic_block *each = block->first; each <= block->last; each++) {
		table_add(listed, &each->id, &added);
		if (added)
			VEC_PUSH(&cluster->ids, each->id);
	}
}

/* Clang keeps the targets of an AArch64 jump table in the function's first section, and puts those
 * that are not listed at its front. So such a function stays whole, with its unused blocks last. */
static void order_blocks(struct cluster *cluster, const struct function_graph *function)
{
	uint32_t *order = ext_tsp_order(&function->graph);
	struct table listed = TABLE_OF(struct block_id);

	for (size_t i = 0; i < function->of_node.count; i++)
		list_ids(cluster, &listed, function->of_node.items[order[i]]);
	VEC_EACH (block, &function->blocks) {
		if (block->node == NO_ID && function->has_jump_table)
			list_ids(cluster, &listed, block);
		else if (block->node == NO_ID)
			cluster->has_cold_part = true;
	}
	table_free(&listed);
	free(order);
}

static void weigh(struct cluster *cluster, const struct function_graph *function,
		  const struct counts *counts)
{
	VEC_EACH (block, &function->blocks) {
		uint64_t size = block->end - block->start;

		cluster->bytes = add_saturating(cluster->bytes,
						counts_over(counts, block->start, size).bytes);
		cluster->size += block->count ? size : 0;
	}
}

/* `ranges` are all of one function's. */
static void add_cluster(cluster_list *clusters, const struct block_range *const *ranges,
			size_t count, const struct profile_image *image,
			const struct counts *counts)
{
	struct function_graph function = {0};
	struct cluster cluster = {0};

	for (size_t i = 0; i < count; i++) {
		add_blocks(&function, ranges[i], counts);
		if (ranges[i]->start == ranges[i]->entry)
			cluster.entry = ranges[i];
	}
	struct code_block *entry = block_at(&function, ranges[0]->entry);

	weigh(&cluster, &function, counts);
	if (cluster.entry && entry && cluster.size) {
		make_graph(&function, entry, image);
		order_blocks(&cluster, &function);
		VEC_PUSH(clusters, cluster);
	}
	VEC_FREE(&function.blocks);
	VEC_FREE(&function.of_node);
	VEC_FREE(&function.graph.nodes);
	VEC_FREE(&function.graph.edges);
}

static int compare_ranges(const void *a, const void *b)
{
	const struct block_range *one = *(const struct block_range *const *)a;
	const struct block_range *other = *(const struct block_range *const *)b;

	return one->entry != other->entry ? COMPARE(one->entry, other->entry)
					  : COMPARE(one->start, other->start);
}

static int densest_first(const void *a, const void *b)
{
	const struct cluster *one = a, *other = b;
	int order = COMPARE((double)other->bytes / (double)other->size,
			    (double)one->bytes / (double)one->size);

	return order ? order : COMPARE(one->entry->start, other->entry->start);
}

cluster_list clusters_of_image(const struct profile_image *image)
{
	struct counts counts = counts_of_image(image);
	VEC(const struct block_range *) ranges = {0};
	cluster_list clusters = {0};

	TABLE_EACH (const struct blocks_entry, entry, &lines_code_maps(image->lines)->blocks)
		VEC_PUSH(&ranges, &entry->range);
	VEC_SORT(&ranges, compare_ranges);
	for (size_t first = 0, end = 0; first < ranges.count; first = end) {
		while (end < ranges.count && ranges.items[end]->entry == ranges.items[first]->entry)
			end++;
		add_cluster(&clusters, ranges.items + first, end - first, image, &counts);
	}
	VEC_SORT(&clusters, densest_first);
	VEC_FREE(&ranges);
	counts_free(&counts);
	return clusters;
}

void clusters_free(cluster_list *clusters)
{
	VEC_EACH (cluster, clusters)
		VEC_FREE(&cluster->ids);
	VEC_FREE(clusters);
}
