#include "decode/callstack/backpatch.h"

#include "decode/callstack/shadow.h"

/* Of spells, and of notes. A doubt that outgrows it leaves its counts under the unknown root. */
enum { HINDSIGHT_LIMIT = 1 << 14 };

struct note {
	struct {
		uint32_t spell, node;
	} key;
	uint64_t count, calls;
};

void hindsight_end(struct hindsight *hindsight)
{
	VEC_FREE(&hindsight->spells);
	table_free(&hindsight->notes);
}

void hindsight_add_spell(struct hindsight *hindsight, struct spell spell)
{
	if (hindsight->spells.count == HINDSIGHT_LIMIT)
		hindsight_end(hindsight);
	if (!hindsight->spells.count)
		hindsight->notes = TABLE_OF(struct note);
	VEC_PUSH(&hindsight->spells, spell);
}

void hindsight_note(struct hindsight *hindsight, uint32_t node, uint64_t count, uint64_t calls)
{
	struct note wanted = {.key = {(uint32_t)hindsight->spells.count - 1, node}};
	struct note *note = table_add(&hindsight->notes, &wanted.key, NULL);

	note->count += count;
	note->calls += calls;
	if (hindsight->notes.count == HINDSIGHT_LIMIT)
		hindsight_end(hindsight);
}

/* A return comes from one frame deeper, and a longjmp from no shallower. */
static void place_spells(struct hindsight *hindsight, const struct frame *frames)
{
	struct spell *spells = hindsight->spells.items;
	size_t least = spells[hindsight->spells.count - 1].deepest;
	bool exact = false;

	for (size_t i = hindsight->spells.count; i--;) {
		if (spells[i].next_deepest < least) {
			least = spells[i].deepest;
			exact = true;
		}
		spells[i].node = exact ? frames[least - 1].node : NO_ID;
		if (spells[i].after_longjmp)
			exact = false;
		else
			least++;
	}
}

/* The same path with `base` for its first frame. The depth limit bounds the recursion. */
static uint32_t graft(struct call_tree *tree, uint32_t index, uint32_t base)
{
	struct node_key key = call_tree_node(tree, index)->key;
	struct node_key base_key = call_tree_node(tree, base)->key;

	if (!key.function) /* stands for callers past the limit, and is added again */
		return graft(tree, key.parent, base);
	if (call_tree_node(tree, key.parent)->key.parent != NO_ID) {
		key.parent = graft(tree, key.parent, base);
		return call_tree_search(tree, key);
	}
	base_key.function = key.function; /* which a tail call may have changed */
	return call_tree_search(tree, base_key);
}

void hindsight_apply(struct hindsight *hindsight, struct call_tree *tree,
		     const struct frame *frames)
{
	place_spells(hindsight, frames);
	TABLE_EACH (const struct note, note, &hindsight->notes) {
		uint32_t base = hindsight->spells.items[note->key.spell].node;

		if (base == NO_ID)
			continue;
		uint32_t index = graft(tree, note->key.node, base);
		struct node *from = call_tree_node(tree, note->key.node);
		struct node *to = call_tree_node(tree, index);

		from->count -= note->count;
		from->calls -= note->calls;
		to->count += note->count;
		to->calls += note->calls;
	}
	hindsight_end(hindsight);
}
