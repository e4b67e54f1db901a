#include "decode/callstack/frames.h"

#include "base/number.h"

#include <assert.h>

struct shadow_shared shadow_shared_new(const struct shared_finder *finder)
{
	return (struct shadow_shared){
		.functions = functions_new(finder),
		.tree = call_tree_new(),
	};
}

void shadow_shared_free(struct shadow_shared *shared)
{
	functions_free(&shared->functions);
	call_tree_free(&shared->tree);
}

struct shadow shadow_new(struct shadow_shared *shared)
{
	return (struct shadow){.node = NO_ID, .state = SHADOW_AWAY, .shared = shared};
}

void shadow_free(struct shadow *shadow)
{
	VEC_FREE(&shadow->frames);
	VEC_FREE(&shadow->ambiguity.frames);
	VEC_FREE(&shadow->ambiguity.cases);
	backpatch_end(&shadow->ambiguity.backpatch);
}

static inline void add_to_node(struct shadow *shadow, uint32_t index, struct node_counts counts)
{
	node_counts_add(&call_tree_node(&shadow->shared->tree, index)->counts, counts);
	if (UNLIKELY(shadow->ambiguity.backpatch.segments.count) && (counts.insns || counts.calls))
		backpatch_note(&shadow->ambiguity.backpatch, index, counts);
}

static void count_entry(struct shadow *shadow, uint32_t index)
{
	shadow->entered = true;
	if (!shadow->unselected)
		add_to_node(shadow, index, (struct node_counts){.calls = 1});
}

void shadow_settle(struct shadow *shadow)
{
	if (shadow->node != NO_ID)
		add_to_node(
			shadow, shadow->node,
			(struct node_counts){.insns = shadow->insns - shadow->settled_insns,
					     .weight = shadow->weight - shadow->settled_weight});
	shadow->settled_insns = shadow->insns;
	shadow->settled_weight = shadow->weight;
}

void frame_list_change_tree(frame_list *frames, struct call_tree *tree, const struct call_tree *old,
			    uint32_t *copies)
{
	VEC_EACH (frame, frames)
		frame->node = call_tree_copy(tree, old, frame->node, copies);
}

void shadow_change_tree(struct shadow *shadow, const struct call_tree *old, uint32_t *copies)
{
	struct call_tree *tree = &shadow->shared->tree;

	shadow->node = call_tree_copy(tree, old, shadow->node, copies);
	frame_list_change_tree(&shadow->frames, tree, old, copies);
	frame_list_change_tree(&shadow->ambiguity.frames, tree, old, copies);
	backpatch_change_tree(&shadow->ambiguity.backpatch, tree, old, copies);
}

static void forget_older_half(struct shadow *shadow)
{
	struct shadow_frame *frames = shadow->frames.items;
	size_t kept = shadow->frames.count / 2;

	memmove(frames, frames + shadow->frames.count - kept, kept * sizeof *frames);
	shadow->frames.count = kept;
	frames[0].kind = FRAME_BASE;
}

void frames_push(struct shadow *shadow, enum frame_kind kind, uint64_t return_address,
		 uint64_t site)
{
	if (UNLIKELY(shadow->frames.count == STACK_FRAME_LIMIT))
		forget_older_half(shadow);
	VEC_RESERVE(&shadow->frames, 1);
	assert(shadow->frames.items);
	const struct shadow_frame *caller = frames_top(shadow);
	struct shadow_frame frame = {
		.return_address = return_address,
		.site = site,
		.node = caller ? caller->node : NO_ID,
		.kind = kind,
		.level = shadow->level,
	};

	shadow->frames.items[shadow->frames.count++] = frame;
}

static const struct function *function_at(struct shadow *shadow, const struct place *place)
{
	return functions_at(&shadow->shared->functions, place->image, place->offset);
}

void frames_enter(struct shadow *shadow, const struct place *place)
{
	struct call_tree *tree = &shadow->shared->tree;
	struct shadow_frame *frame = frames_top(shadow);
	enum call_link link = frame->kind == FRAME_CALL ? LINK_CALL : LINK_INTERRUPT;

	frame->function = function_at(shadow, place);
	frame->node = call_tree_add(
		tree, (struct call_node_key){frame->function, frame->site, frame->node, link});
	count_entry(shadow, frame->node);
	shadow->entered_at = shadow->insns;
}

static struct shadow_frame *push_base(struct shadow *shadow, const struct place *place,
				      bool has_callers)
{
	struct call_tree *tree = &shadow->shared->tree;
	struct call_node_key key = {.function = function_at(shadow, place),
				    .parent = has_callers ? call_tree_unknown_root(tree) : NO_ID};

	frames_push(shadow, FRAME_BASE, 0, 0);
	struct shadow_frame *frame = frames_top(shadow);

	frame->function = key.function;
	frame->node = call_tree_add(tree, key);
	return frame;
}

void frames_push_base(struct shadow *shadow, const struct place *place, bool has_callers)
{
	struct shadow_frame *frame = push_base(shadow, place, has_callers);

	backpatch_end(&shadow->ambiguity.backpatch);
	frame->calls = has_callers ? UINT64_MAX : 0;
	if (!has_callers)
		count_entry(shadow, frame->node);
}

void frames_start_ambiguous(struct shadow *shadow, const struct place *place)
{
	frames_drop_all(shadow);
	push_base(shadow, place, true)->ambiguous = true;
}

/* A cycle of tail calls goes back to where it began, so that the tree does not grow with it. */
static uint32_t tail_callee(struct shadow *shadow, uint32_t caller, const struct function *function)
{
	struct call_tree *tree = &shadow->shared->tree;

	for (uint32_t index = caller;;) {
		const struct call_node_key *key = &call_tree_node(tree, index)->key;

		if (key->function == function)
			return index;
		if (key->link != LINK_TAIL_CALL)
			break;
		index = key->parent;
	}
	return call_tree_add(tree, (struct call_node_key){function, shadow->last.offset, caller,
							  LINK_TAIL_CALL});
}

void frames_jump(struct shadow *shadow, const struct place *place)
{
	struct call_tree *tree = &shadow->shared->tree;
	struct shadow_frame *frame = frames_top(shadow);
	const struct function *from = frame->function, *to = function_at(shadow, place);

	if (to == from || (!to->bounds.size && !from->bounds.size && to->image == from->image))
		return;
	if (shadow->shared->keep_tail_callers && !from->bounds.stub && !frame->binding &&
	    shadow->branch != BRANCH_RETURN && shadow->last.image == from->image) {
		frame->node = tail_callee(shadow, frame->node, to);
	} else {
		struct call_node_key key = call_tree_node(tree, frame->node)->key;

		key.function = to;
		frame->node = call_tree_add(tree, key);
	}
	frame->function = to;
	frame->binding = from->bounds.plt_head;
	frame->finished = false;
	if (place->offset <= to->bounds.start)
		count_entry(shadow, frame->node);
	shadow->entered_at = shadow->insns;
}

void frames_mark_untraced(struct shadow *shadow)
{
	struct shadow_frame *frame = frames_top(shadow);

	if (!frame || !frame->function)
		return;
	if (frame->kind == FRAME_BASE) {
		shadow->frames.count--;
		return;
	}
	frame->function = NULL;
	frame->node = frame[-1].node;
	frame->calls = 0;
	frame->finished = frame->binding = false;
}

void frames_drop_all(struct shadow *shadow)
{
	shadow->frames.count = 0;
	shadow->lost_frames = true;
}

void frames_count_in_top(struct shadow *shadow)
{
	struct shadow_shared *shared = shadow->shared;
	const struct shadow_frame *frame = frames_top(shadow);
	uint32_t node = frame && !shadow->unselected ? frame->node : NO_ID;

	shadow_settle(shadow);
	if (shared->moved && node != shadow->node)
		shared->moved(shared->self, shadow, node);
	shadow->node = node;
	shadow->lost_frames = shadow->entered = false;
}

void frames_run(struct shadow *shadow)
{
	const struct shadow_frame *frame = frames_top(shadow);

	frames_count_in_top(shadow);
	shadow->state = SHADOW_RUNNING;
	shadow->image = frame->function->image;
	shadow->start = frame->function->bounds.start;
	shadow->size = frame->function->bounds.size;
}

void frames_stop(struct shadow *shadow, enum shadow_state state)
{
	frames_count_in_top(shadow);
	shadow->state = state;
	shadow->size = 0;
}
