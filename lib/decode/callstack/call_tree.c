#include "decode/callstack/call_tree.h"

#include "base/huge_pages.h"

enum { FIRST_NODE_CAPACITY = 1 << 9 };

struct node_slot {
	uint32_t hash;
	uint32_t node; /* index + 1; 0 is free */
};

struct counted_range {
	struct {
		struct image *image;
		uint64_t start, last;
		uint32_t insns, node;
	} key;
	uint64_t count, not_taken, weight;
};

struct counted_branch {
	struct {
		struct image *image, *to_image;
		uint64_t from, to;
		enum branch_kind kind;
		uint32_t node;
	} key;
	uint64_t count;
};

static struct call_nodes call_nodes_new(size_t capacity)
{
	return (struct call_nodes){large_table_new(capacity * sizeof(struct call_node)),
				   large_table_new(2 * capacity * sizeof(struct node_slot)), 0,
				   capacity};
}

static void call_nodes_free(struct call_nodes *nodes)
{
	large_table_free(nodes->entries, nodes->capacity * sizeof *nodes->entries);
	large_table_free(nodes->slots, 2 * nodes->capacity * sizeof *nodes->slots);
}

struct call_tree call_tree_new(void)
{
	return (struct call_tree){call_nodes_new(FIRST_NODE_CAPACITY),
				  TABLE_OF(struct counted_range), TABLE_OF(struct counted_branch)};
}

void call_tree_free(struct call_tree *tree)
{
	call_nodes_free(&tree->nodes);
	table_free(&tree->ranges);
	table_free(&tree->branches);
}

/* The slot that has the key, or the free one where it belongs. A NULL key is in none. */
static inline struct node_slot *find_slot(const struct call_nodes *nodes, uint32_t hash,
					  const struct call_node_key *key)
{
	for (size_t i = hash;; i++) {
		struct node_slot *slot = &nodes->slots[i & (2 * nodes->capacity - 1)];

		if (!slot->node || (key && slot->hash == hash &&
				    node_has_key(&nodes->entries[slot->node - 1], *key)))
			return slot;
	}
}

static void grow(struct call_nodes *nodes)
{
	struct call_nodes old = *nodes;

	*nodes = call_nodes_new(2 * old.capacity);
	nodes->count = old.count;
	memcpy(nodes->entries, old.entries, old.count * sizeof *old.entries);
	for (size_t i = 0; i < 2 * old.capacity; i++)
		if (old.slots[i].node)
			*find_slot(nodes, old.slots[i].hash, NULL) = old.slots[i];
	call_nodes_free(&old);
}

static uint32_t depth_of(const struct call_tree *tree, uint32_t index)
{
	return index == NO_ID ? 0 : call_tree_node(tree, index)->depth;
}

static uint32_t intern(struct call_tree *tree, const struct call_node_key *key)
{
	struct call_nodes *nodes = &tree->nodes;
	uint64_t edge = ((uintptr_t)key->function + (key->site << 24)) * GOLDEN_RATIO;
	uint32_t hash = (uint32_t)hash_word((edge >> 32) + ((uint64_t)key->parent << 20), 32);
	struct node_slot *slot;

	if (nodes->count == nodes->capacity)
		grow(nodes);
	slot = find_slot(nodes, hash, key);
	if (!slot->node) {
		nodes->entries[nodes->count] = (struct call_node){
			.key = *key,
			.depth = depth_of(tree, key->parent) + (key->function != NULL)};
		*slot = (struct node_slot){hash, (uint32_t)++nodes->count};
	}
	return slot->node - 1;
}

static uint32_t unknown_at_limit(struct call_tree *tree, uint32_t index)
{
	const struct call_node *node = call_tree_node(tree, index);

	if (!node->key.function)
		return index;
	if (node->depth > STACK_DEPTH_LIMIT)
		return node->key.parent;
	return intern(tree, &(struct call_node_key){.parent = index});
}

uint32_t call_tree_search(struct call_tree *tree, struct call_node_key key)
{
	if (depth_of(tree, key.parent) >= STACK_DEPTH_LIMIT)
		key = (struct call_node_key){.function = key.function,
					     .parent = unknown_at_limit(tree, key.parent)};
	return intern(tree, &key);
}

uint32_t call_tree_unknown_root(struct call_tree *tree)
{
	return intern(tree, &(struct call_node_key){.parent = NO_ID});
}

/* The depth limit bounds the recursion. */
uint32_t call_tree_copy(struct call_tree *to, const struct call_tree *from, uint32_t index,
			uint32_t *copies)
{
	if (index == NO_ID)
		return NO_ID;
	if (copies[index] == NO_ID) {
		struct call_node_key key = call_tree_node(from, index)->key;

		key.parent = call_tree_copy(to, from, key.parent, copies);
		copies[index] = intern(to, &key);
	}
	return copies[index];
}

void call_tree_count_range(struct call_tree *tree, uint32_t node, const struct element *range,
			   uint64_t weight)
{
	const struct place *first = &range->range.first;
	struct counted_range wanted = {.key = {first->image, first->offset,
					       first->offset + range->range.last,
					       range->range.insns, node}};
	struct counted_range *counted = table_add(&tree->ranges, &wanted.key, NULL);

	counted->count++;
	counted->weight += weight;
	counted->not_taken += range->range.ending == ENDS_NOT_TAKEN;
}

void call_tree_count_branch(struct call_tree *tree, uint32_t node, const struct place *from,
			    enum branch_kind kind, const struct place *target)
{
	struct image *to_image = target ? target->image : NULL;
	struct counted_branch wanted = {.key = {from->image, to_image, from->offset,
						target ? target->offset : 0, kind, node}};
	struct counted_branch *counted = table_add(&tree->branches, &wanted.key, NULL);

	counted->count++;
}

static uint32_t image_id(const struct stack_output *output, struct image *image)
{
	return image ? output->image_id(output->self, image) : NO_ID;
}

static void write_node(const struct call_node *node, uint32_t id, const uint32_t *ids,
		       const struct stack_output *output)
{
	const struct function *function = node->key.function;
	uint32_t image = image_id(output, function ? function->image : NULL);
	struct writer *writer = output->writer;

	writer_begin(writer, "stack");
	write_number(writer, "id", id);
	if (node->key.parent != NO_ID)
		write_number(writer, "parent", ids[node->key.parent]);
	if (function) {
		write_number(writer, "image", image);
		write_address(writer, "offset", function->bounds.start);
	}
	write_flag(writer, "unknown", !function);
	if (node->key.link != LINK_NONE)
		write_address(writer, "site", node->key.site);
	write_flag(writer, "tail", node->key.link == LINK_TAIL_CALL);
	write_flag(writer, "interrupt", node->key.link == LINK_INTERRUPT);
	write_nonzero(writer, "calls", node->counts.calls);
	write_number(writer, "count", node->counts.insns);
	write_nonzero(writer, weight_unit(output->weight), node->counts.weight);
	writer_end(writer);
}

/* An array, for the caller to free, that is 1 for the nodes that must be written and else 0. */
static uint32_t *find_used_nodes(const struct call_tree *tree)
{
	uint32_t *used = must_calloc(tree->nodes.count + 1, sizeof *used);

	TABLE_EACH (const struct counted_range, counted, &tree->ranges)
		used[counted->key.node] = 1;
	TABLE_EACH (const struct counted_branch, counted, &tree->branches)
		used[counted->key.node] = 1;
	/* A parent is always added before its children. */
	for (uint32_t i = (uint32_t)tree->nodes.count; i--;) {
		const struct call_node *node = call_tree_node(tree, i);

		used[i] |= node->counts.insns || node->counts.calls;
		if (used[i] && node->key.parent != NO_ID)
			used[node->key.parent] = 1;
	}
	return used;
}

static void write_ranges(const struct call_tree *tree, const uint32_t *ids,
			 const struct stack_output *output)
{
	TABLE_EACH (struct counted_range, counted, &tree->ranges) {
		struct range range = {
			.image = image_id(output, counted->key.image),
			.owner = {NO_TASK, NO_TASK, ids[counted->key.node]},
			.start = counted->key.start,
			.last = counted->key.last,
			.insns = counted->key.insns,
			.count = counted->count,
			.not_taken = counted->not_taken,
			.cycles = output->weight == WEIGHT_CYCLES ? counted->weight : 0,
			.nanoseconds = output->weight == WEIGHT_TIME ? counted->weight : 0,
		};

		range_begin(output->writer, &range);
		writer_end(output->writer);
	}
}

static void write_branches(const struct call_tree *tree, const uint32_t *ids,
			   const struct stack_output *output)
{
	TABLE_EACH (struct counted_branch, counted, &tree->branches) {
		uint32_t image = image_id(output, counted->key.image);
		struct branch branch = {
			.image = image,
			.owner = {NO_TASK, NO_TASK, ids[counted->key.node]},
			.from = counted->key.from,
			.to = counted->key.to,
			.to_image = image_id(output, counted->key.to_image),
			.kind = counted->key.kind,
			.count = counted->count,
		};

		branch_begin(output->writer, &branch);
		writer_end(output->writer);
	}
}

uint32_t call_tree_write(const struct call_tree *tree, uint32_t first_id,
			 const struct stack_output *output)
{
	uint32_t *ids = find_used_nodes(tree);
	uint32_t next_id = first_id;

	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		if (!ids[i])
			continue;
		ids[i] = next_id++;
		write_node(call_tree_node(tree, i), ids[i], ids, output);
	}
	write_ranges(tree, ids, output);
	write_branches(tree, ids, output);
	free(ids);
	return next_id;
}
