#include "aggregate/profile/tree.h"

#include "aggregate/profile/profile.h"
#include "base/number.h"

enum { FRAME_LIMIT = 1 << 29 };

struct frames frames_empty(void)
{
	return (struct frames){
		{.key_size = sizeof(struct frame), .entry_size = sizeof(struct frame)}};
}

uint32_t frames_intern(struct frames *frames, const struct frame *frame)
{
	const struct frame *entry = table_add(&frames->table, frame, NULL);

	if (frames->table.count > FRAME_LIMIT)
		fatal("out of memory: more than %d distinct frames", FRAME_LIMIT);
	return (uint32_t)(entry - frames_at(frames, 0));
}

static int compare_frames(const void *left, const void *right)
{
	const struct frame *a = left;
	const struct frame *b = right;

	RETURN_IF_ORDERED(
		COMPARE(a->image ? a->image->index : NO_ID, b->image ? b->image->index : NO_ID));
	RETURN_IF_ORDERED(COMPARE(a->offset, b->offset));
	RETURN_IF_ORDERED(COMPARE(a->vaddr, b->vaddr));
	RETURN_IF_ORDERED(COMPARE(a->flags, b->flags));
	RETURN_IF_ORDERED(COMPARE(a->inlining, b->inlining));
	RETURN_IF_ORDERED(text_compare(a->symbol, b->symbol));
	RETURN_IF_ORDERED(text_compare(a->file, b->file));
	RETURN_IF_ORDERED(COMPARE(a->line, b->line));
	return COMPARE(a->start_line, b->start_line);
}

uint32_t *frames_sort(struct frames *frames)
{
	size_t count = frames->table.count;
	struct frame *old = must_memdup(frames->table.entries, count * sizeof *old);
	uint32_t *new_index = must_calloc(count, sizeof *new_index);

	table_sort(&frames->table, compare_frames);
	for (size_t i = 0; i < count; i++)
		new_index[i] = frames_intern(frames, &old[i]);
	free(old);
	return new_index;
}

struct tree tree_empty(void)
{
	return (struct tree){TABLE_OF(struct node)};
}

uint32_t tree_intern(struct tree *tree, const struct node_key *key)
{
	const struct node *node = table_add(&tree->table, key, NULL);

	return (uint32_t)(node - tree_at(tree, 0));
}

static int compare_siblings(const void *left, const void *right, void *tree)
{
	const struct node_key *a = &tree_at(tree, *(const uint32_t *)left)->key;
	const struct node_key *b = &tree_at(tree, *(const uint32_t *)right)->key;

	RETURN_IF_ORDERED(COMPARE(a->frame, b->frame));
	RETURN_IF_ORDERED(COMPARE(a->site, b->site));
	return COMPARE(a->flags, b->flags);
}

/* A family is the children of one node, numbered one above it so that the roots are family 0. */
static uint32_t family_of(const struct tree *tree, uint32_t node)
{
	return tree_at(tree, node)->key.parent + 1;
}

/* Lists the nodes family by family, and leaves in `ends` where each family stops. */
static uint32_t *list_families(const struct tree *tree, uint32_t *ends)
{
	uint32_t size = tree_size(tree);
	uint32_t *members = must_calloc(size, sizeof *members);

	for (uint32_t node = 0; node < size; node++)
		ends[family_of(tree, node) + 1]++;
	for (uint32_t family = 1; family <= size; family++)
		ends[family] += ends[family - 1];
	for (uint32_t node = 0; node < size; node++)
		members[ends[family_of(tree, node)]++] = node;
	return members;
}

/* Parents precede their children, so no step needs recursion, however deep the tree. */
static uint32_t *number_depth_first(struct tree *tree)
{
	uint32_t size = tree_size(tree);
	uint32_t *ends = must_calloc((size_t)size + 2, sizeof *ends);
	uint32_t *members = list_families(tree, ends);
	uint32_t *number = must_calloc(size, sizeof *number); /* at first, of descendants */

	for (uint32_t node = size; node--;)
		if (family_of(tree, node))
			number[family_of(tree, node) - 1] += number[node] + 1;
	for (uint32_t family = 0, at = 0; family <= size; family++) {
		uint32_t next = family ? number[family - 1] + 1 : 0;

		if (ends[family] - at > 1)
			qsort_r(members + at, ends[family] - at, sizeof *members, compare_siblings,
				tree);
		for (; at < ends[family]; at++) {
			uint32_t descendants = number[members[at]];

			number[members[at]] = next;
			next += descendants + 1;
		}
	}
	free(members);
	free(ends);
	return number;
}

/* In place, since a second copy of a large tree would set our peak memory. */
static void move_nodes(struct tree *tree, const uint32_t *new_index)
{
	bool *placed = must_calloc(tree_size(tree), sizeof *placed);

	for (uint32_t first = 0; first < tree_size(tree); first++) {
		struct node carried = *tree_at(tree, first);

		for (uint32_t to = new_index[first]; !placed[to]; to = new_index[to]) {
			struct node displaced = *tree_at(tree, to);

			if (carried.key.parent != NO_ID)
				carried.key.parent = new_index[carried.key.parent];
			*tree_at(tree, to) = carried;
			placed[to] = true;
			carried = displaced;
		}
	}
	free(placed);
}

uint32_t *tree_sort(struct tree *tree, const uint32_t *new_frames)
{
	uint32_t *new_index;

	for (uint32_t i = 0; new_frames && i < tree_size(tree); i++)
		tree_at(tree, i)->key.frame = new_frames[tree_at(tree, i)->key.frame];
	new_index = number_depth_first(tree);
	move_nodes(tree, new_index);
	return new_index;
}
