/* Call stacks interned in a tree, with their counts, and the records that they become. */
#ifndef DECODE_CALLSTACK_CALL_TREE_H
#define DECODE_CALLSTACK_CALL_TREE_H

#include "decode/callstack/functions.h"
#include "decode/callstack/stacks.h"
#include "decode/element.h"

/* How a function came to run under its parent. */
enum call_link { LINK_NONE, LINK_CALL, LINK_TAIL_CALL, LINK_INTERRUPT };

struct call_node_key {
	const struct function *function; /* NULL stands for unknown callers */
	uint64_t site;			 /* 0 with LINK_NONE */
	uint32_t parent;		 /* NO_ID for a root */
	enum call_link link;
};

/* What ran in a node, without its callees. */
struct node_counts {
	uint64_t insns, calls;
	uint64_t weight; /* cycles or nanoseconds, if either was asked for */
};

static inline void node_counts_add(struct node_counts *sum, struct node_counts more)
{
	sum->insns += more.insns;
	sum->calls += more.calls;
	sum->weight += more.weight;
}

static inline void node_counts_subtract(struct node_counts *sum, struct node_counts part)
{
	node_counts_add(sum, (struct node_counts){-part.insns, -part.calls, -part.weight});
}

struct call_node {
	struct call_node_key key;
	struct node_counts counts;
	uint32_t depth; /* the known functions on its path */
	/* Only guesses: the child that was last entered, and the sibling that last came next. */
	uint32_t last_child, successor;
};

/* A hash table of its own, since a search is mostly a wait for memory: here each node is one cache
 * line, on a huge page. */
struct call_nodes {
	struct call_node *entries;
	struct node_slot *slots; /* twice the capacity */
	size_t count, capacity;
};

struct call_tree {
	struct call_nodes nodes;
	struct table ranges, branches;
};

struct call_tree call_tree_new(void);
void call_tree_free(struct call_tree *tree);

static inline size_t call_tree_size(const struct call_tree *tree)
{
	return tree->nodes.count + tree->ranges.count + tree->branches.count;
}

/* Valid until a node is added. */
static inline struct call_node *call_tree_node(const struct call_tree *tree, uint32_t index)
{
	return &tree->nodes.entries[index];
}

static inline bool node_has_key(const struct call_node *node, struct call_node_key key)
{
	return node->key.function == key.function && node->key.site == key.site &&
	       node->key.parent == key.parent && node->key.link == key.link;
}

uint32_t call_tree_search(struct call_tree *tree, struct call_node_key key);

/* Finds or adds a node. Past STACK_DEPTH_LIMIT, it hangs from an unknown node at the limit. */
static inline uint32_t call_tree_add(struct call_tree *tree, struct call_node_key key)
{
	if (key.parent == NO_ID)
		return call_tree_search(tree, key);
	/* Calls mostly come in the same order as last time, which saves a search. */
	uint32_t previous = call_tree_node(tree, key.parent)->last_child;
	uint32_t index = call_tree_node(tree, previous)->successor;

	if (!node_has_key(call_tree_node(tree, index), key)) {
		index = call_tree_search(tree, key);
		call_tree_node(tree, previous)->successor = index;
	}
	const struct call_node *node = call_tree_node(tree, index);

	call_tree_node(tree, key.parent)->last_child = index;
	__builtin_prefetch(call_tree_node(tree, node->successor));
	__builtin_prefetch(call_tree_node(tree, node->last_child));
	return index;
}

uint32_t call_tree_unknown_root(struct call_tree *tree);

/* The same path in another tree. `copies` remembers them: one for each node of `from`, all NO_ID
 * at first. */
uint32_t call_tree_copy(struct call_tree *to, const struct call_tree *from, uint32_t index,
			uint32_t *copies);

void call_tree_count_range(struct call_tree *tree, uint32_t node, const struct element *range,
			   uint64_t weight);
void call_tree_count_branch(struct call_tree *tree, uint32_t node, const struct place *from,
			    enum branch_kind kind, const struct place *target); /* or NULL */

/* Writes the stack records, with ids from `first_id`, and then the ranges and branches. Leaves out
 * the nodes in and under which nothing was counted. Returns the next free id. */
uint32_t call_tree_write(const struct call_tree *tree, uint32_t first_id,
			 const struct stack_output *output);

#endif
