#include "aggregate/format/android_art.h"

#include "aggregate/format/namer.h"

enum role { NATIVE, INTERPRETED, COMPILED, RUNTIME, TRAMPOLINE };

struct method {
	const char *key;
	uint32_t frame;
};

/* What a node's callees need to know of it. */
struct position {
	uint32_t above_runtime; /* the nearest node, itself or above, that is not the runtime's */
	bool after_java;	/* only the runtime's frames lie between it and a Java method */
	bool is_trampoline;
};

static enum role role_of(const struct frame *frame)
{
	static const char *const dex_endings[] = {".dex", ".vdex", ".jar", ".apk"};
	const char *path = frame->image ? frame->image->path : "";

	if (frame_is_jit(frame))
		return COMPILED;
	for (size_t i = 0; i < COUNT_OF(dex_endings); i++)
		if (text_ends_with(path, dex_endings[i]))
			return INTERPRETED;
	if (frame->symbol && text_ends_with(frame->symbol, "jni_trampoline"))
		return TRAMPOLINE;
	return text_ends_with(path, "/libart.so") || text_ends_with(path, "/libartd.so") ? RUNTIME
											 : NATIVE;
}

static enum role *find_roles(const struct frames *frames, struct table *methods)
{
	enum role *roles = must_calloc(frames->table.count, sizeof *roles);

	for (uint32_t i = (uint32_t)frames->table.count; i--;) {
		const struct frame *frame = frames_at(frames, i);

		roles[i] = role_of(frame);
		if (roles[i] == INTERPRETED && frame->symbol && !frame->inlining)
			((struct method *)table_add(methods, (const void *)&frame->symbol, NULL))
				->frame = i;
	}
	return roles;
}

/* The interpreter may hand a running method over to its compiled code; that is no call. */
static uint32_t add_java(const struct frames *frames, const struct method *dex, struct tree *tree,
			 struct node_key key)
{
	if (dex && key.parent != NO_ID &&
	    frames_at(frames, tree_at(tree, key.parent)->key.frame)->symbol == dex->key)
		return key.parent;
	if (dex)
		key.frame = dex->frame;
	return tree_intern(tree, &key);
}

void art_hide(const struct profile *profile, struct tree *tree, uint32_t *new_nodes)
{
	const struct frames *frames = &profile->frames;
	struct table methods = TABLE_OF(struct method);
	enum role *roles = find_roles(frames, &methods);
	struct position *positions = must_calloc(tree_size(&profile->sampled), sizeof *positions);

	for (uint32_t i = 0; i < tree_size(&profile->sampled); i++) {
		struct node_key key = tree_at(&profile->sampled, i)->key;
		struct position caller = {NO_ID, false, false};
		enum role role = roles[key.frame];

		if (key.parent != NO_ID) {
			caller = positions[key.parent];
			key.parent = new_nodes[key.parent];
		}
		if (role == INTERPRETED || role == COMPILED) {
			const void *symbol = (const void *)&frames_at(frames, key.frame)->symbol;

			key.parent = caller.above_runtime;
			new_nodes[i] = add_java(
				frames, role == COMPILED ? table_find(&methods, symbol) : NULL,
				tree, key);
			positions[i] = (struct position){new_nodes[i], true, false};
		} else if (role == NATIVE) {
			new_nodes[i] = tree_intern(tree, &key);
			positions[i] = (struct position){new_nodes[i], false, false};
		} else if (role == RUNTIME && caller.is_trampoline) {
			/* This is a native method that the runtime implements. */
			new_nodes[i] = tree_intern(tree, &key);
			positions[i] = (struct position){new_nodes[i], caller.after_java, false};
		} else {
			new_nodes[i] = caller.after_java ? key.parent : tree_intern(tree, &key);
			positions[i] = (struct position){caller.above_runtime, caller.after_java,
							 role == TRAMPOLINE};
		}
	}
	free(positions);
	free(roles);
	table_free(&methods);
}
