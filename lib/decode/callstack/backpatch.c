#include "decode/callstack/backpatch.h"

#include "decode/callstack/shadow.h"

/* Of segments, and of notes. An ambiguity that outgrows it leaves its counts under the unknown
 * root. */
enum { BACKPATCH_LIMIT = 1 << 14 };

struct noted_counts {
	struct {
		uint32_t segment, node;
	} key;
	struct node_counts counts;
};

void backpatch_end(struct backpatch *backpatch)
{
	VEC_FREE(&backpatch->segments);
	table_free(&backpatch->notes);
}

void backpatch_add_segment(struct backpatch *backpatch, struct backpatch_segment segment)
{
	if (backpatch->segments.count == BACKPATCH_LIMIT)
		backpatch_end(backpatch);
	if (!backpatch->segments.count)
		backpatch->notes = TABLE_OF(struct noted_counts);
	VEC_PUSH(&backpatch->segments, segment);
}

void backpatch_note(struct backpatch *backpatch, uint32_t node, struct node_counts counts)
{
	struct noted_counts wanted = {.key = {(uint32_t)backpatch->segments.count - 1, node}};
	struct noted_counts *note = table_add(&backpatch->notes, &wanted.key, NULL);

	node_counts_add(&note->counts, counts);
	if (backpatch->notes.count == BACKPATCH_LIMIT)
		backpatch_end(backpatch);
}

/* Reads the segments from the last to the first. `least` is the least depth that each can have. */
static void place_segments(struct backpatch *backpatch, const struct shadow_frame *frames)
{
	struct backpatch_segment *segments = backpatch->segments.items;
	size_t least = segments[backpatch->segments.count - 1].deepest;
	bool exact = false;

	for (size_t i = backpatch->segments.count; i--;) {
		if (segments[i].next_deepest < least) {
			least = segments[i].deepest;
			exact = true;
		}
		segments[i].node = exact ? frames[least - 1].node : NO_ID;
		if (segments[i].after_longjmp)
			exact = false;
		else
			least++;
	}
}

/* The same path with `base` for its first frame. The depth limit bounds the recursion. */
static uint32_t move_under_base(struct call_tree *tree, uint32_t index, uint32_t base)
{
	struct call_node_key key = call_tree_node(tree, index)->key;
	struct call_node_key base_key = call_tree_node(tree, base)->key;

	if (!key.function) /* stands for callers past the limit, and is added again */
		return move_under_base(tree, key.parent, base);
	if (call_tree_node(tree, key.parent)->key.parent != NO_ID) {
		key.parent = move_under_base(tree, key.parent, base);
		return call_tree_search(tree, key);
	}
	base_key.function = key.function; /* which a tail call may have changed */
	return call_tree_search(tree, base_key);
}

void backpatch_apply(struct backpatch *backpatch, struct call_tree *tree,
		     const struct shadow_frame *frames)
{
	place_segments(backpatch, frames);
	TABLE_EACH (const struct noted_counts, note, &backpatch->notes) {
		uint32_t base = backpatch->segments.items[note->key.segment].node;

		if (base == NO_ID)
			continue;
		uint32_t index = move_under_base(tree, note->key.node, base);

		node_counts_subtract(&call_tree_node(tree, note->key.node)->counts, note->counts);
		node_counts_add(&call_tree_node(tree, index)->counts, note->counts);
	}
	backpatch_end(backpatch);
}

void backpatch_withhold(const struct backpatch *backpatch, struct call_tree *tree)
{
	TABLE_EACH (const struct noted_counts, note, &backpatch->notes)
		node_counts_subtract(&call_tree_node(tree, note->key.node)->counts, note->counts);
}

void backpatch_change_tree(struct backpatch *backpatch, struct call_tree *tree,
			   const struct call_tree *old, uint32_t *copies)
{
	struct table notes = backpatch->notes;

	backpatch->notes = TABLE_OF(struct noted_counts);
	TABLE_EACH (struct noted_counts, note, &notes) {
		note->key.node = call_tree_copy(tree, old, note->key.node, copies);
		node_counts_add(&call_tree_node(tree, note->key.node)->counts, note->counts);
		*(struct noted_counts *)table_add(&backpatch->notes, &note->key, NULL) = *note;
	}
	table_free(&notes);
}
