/* A compiler uses a context only if it inlines along it, which takes hot calls. It merges the rest
 * into shorter ones itself, but only after reading them all.
 *
 * So nodes are grouped by their function, then by their function and caller, and so on outwards.
 * A node drops out when its group has too few calls, and keeps the callers that it had until then.
 * Paths that are cold each by itself thus meet in the hot part that they share. Lastly no node
 * keeps more callers than its parent can bring along, or the compiler would not find it there. */
#include "aggregate/profile/hot_paths.h"

/* The nodes whose paths end alike. */
struct suffix {
	struct node_key key; /* of the outermost frame; `parent` is the group before it was added */
	uint64_t calls;
};

struct climber {
	uint32_t node;
	uint32_t outermost; /* the ancestor that it has reached */
	uint32_t group;
};

typedef VEC(struct climber) climber_list;

static const struct profile_image *image_of(const struct profile *profile, uint32_t node)
{
	return profile_frame(profile, &profile->stacks, node)->image;
}

/* By index of image. */
static uint64_t *least_calls(const struct profile *profile, uint64_t ppm)
{
	uint64_t *least = must_calloc(profile->images.count, sizeof *least);

	for (uint32_t node = 0; node < tree_size(&profile->stacks); node++) {
		const struct profile_image *image = image_of(profile, node);

		if (image)
			least[image->index] = add_saturating(
				least[image->index], tree_at(&profile->stacks, node)->calls);
	}
	for (size_t i = 0; i < profile->images.count; i++)
		least[i] = (uint64_t)(((unsigned __int128)least[i] * ppm + 999999) / 1000000);
	return least;
}

/* Adds a caller to each path. Contexts end where the image does, so those climbers drop out. */
static void climb(const struct profile *profile, climber_list *climbers, struct table *groups)
{
	const struct tree *tree = &profile->stacks;
	size_t kept = 0;

	VEC_EACH (climber, climbers) {
		struct node_key key = tree_at(tree, climber->outermost)->key;
		uint32_t caller = key.parent;

		if (caller == NO_ID ||
		    image_of(profile, caller) != image_of(profile, climber->node))
			continue;
		key.frame = tree_at(tree, caller)->key.frame;
		key.parent = climber->group;
		struct suffix *suffix = table_add(groups, &key, NULL);

		suffix->calls = add_saturating(suffix->calls, tree_at(tree, climber->node)->calls);
		climbers->items[kept++] = (struct climber){climber->node, caller,
							   (uint32_t)table_index(groups, suffix)};
	}
	climbers->count = kept;
}

/* How many callers each node keeps. */
static uint8_t *count_hot_callers(const struct profile *profile, uint64_t ppm)
{
	uint8_t *callers = must_calloc(tree_size(&profile->stacks), sizeof *callers);
	uint64_t *least = least_calls(profile, ppm);
	climber_list climbers = {0};

	for (uint32_t node = 0; node < tree_size(&profile->stacks); node++)
		if (image_of(profile, node))
			VEC_PUSH(&climbers,
				 (struct climber){node, node,
						  tree_at(&profile->stacks, node)->key.frame});
	for (uint8_t depth = 1; climbers.count && depth < CONTEXT_DEPTH_LIMIT; depth++) {
		struct table groups = TABLE_OF(struct suffix);
		size_t kept = 0;

		climb(profile, &climbers, &groups);
		VEC_EACH (climber, &climbers) {
			if (((struct suffix *)table_at(&groups, climber->group))->calls <
			    least[image_of(profile, climber->node)->index])
				continue;
			callers[climber->node] = depth;
			climbers.items[kept++] = *climber;
		}
		climbers.count = kept;
		table_free(&groups);
	}
	VEC_FREE(&climbers);
	free(least);
	return callers;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by CONTEXT_DEPTH_LIMIT */
static uint32_t copy_path(struct tree *to, const struct tree *from, uint32_t node, size_t callers)
{
	struct node_key key = tree_at(from, node)->key;

	if (callers)
		key.parent = copy_path(to, from, key.parent, callers - 1);
	else
		key = (struct node_key){.parent = NO_ID, .frame = key.frame};
	return tree_intern(to, &key);
}

uint32_t *hot_paths_keep(struct profile *profile, uint64_t ppm)
{
	struct tree old = profile->stacks, tree = tree_empty();
	uint8_t *callers = count_hot_callers(profile, ppm);
	uint32_t *new_nodes = must_calloc(tree_size(&old), sizeof *new_nodes);

	for (uint32_t i = 0; i < tree_size(&old); i++) {
		struct node node = *tree_at(&old, i);

		if (callers[i] && callers[i] > callers[node.key.parent]) {
			callers[i] = callers[node.key.parent] + 1;
			node.key.parent = new_nodes[node.key.parent];
			new_nodes[i] = tree_intern(&tree, &node.key);
		} else {
			new_nodes[i] = copy_path(&tree, &old, i, callers[i]);
		}
		struct node *sum = tree_at(&tree, new_nodes[i]);

		tally_count(&sum->calls, node.calls, &profile->saturated);
		tally_count(&sum->count, node.count, &profile->saturated);
	}
	table_free(&old.table);
	profile->stacks = tree;
	free(callers);
	return new_nodes;
}
