#include "aggregate/autofdo/sample_tree.h"

#include "base/number.h"

void sample_tree_init(struct sample_tree *samples)
{
	*samples = (struct sample_tree){
		.nodes = TABLE_OF(struct sample_node),
		.lines = TABLE_OF(struct sample_line),
		.targets = TABLE_OF(struct sample_target),
	};
	sample_tree_child(samples, (struct site){0}, NULL);
}

void sample_tree_free(struct sample_tree *samples)
{
	TABLE_EACH (struct sample_node, node, &samples->nodes)
		VEC_FREE(&node->children);
	table_free(&samples->nodes);
	table_free(&samples->lines);
	table_free(&samples->targets);
	names_free(&samples->names);
}

uint64_t sample_tree_child(struct sample_tree *samples, struct site site, const char *name)
{
	return table_index(&samples->nodes,
			   table_add(&samples->nodes, &(struct named_site){site, name}, NULL));
}

struct sample_line *sample_tree_line(struct sample_tree *samples, struct site site)
{
	return table_add(&samples->lines, &site, NULL);
}

void sample_tree_add_target(struct sample_tree *samples, struct site site, const char *name,
			    uint64_t count)
{
	struct sample_target *target =
		table_add(&samples->targets, &(struct named_site){site, name}, NULL);

	target->count = add_saturating(target->count, count);
	sample_tree_line(samples, site);
}

static int compare_sites(const void *a, const void *b)
{
	const struct site *one = a, *other = b;

	return one->node != other->node ? COMPARE(one->node, other->node)
					: location_compare(one->location, other->location);
}

static int compare_targets(const void *a, const void *b)
{
	const struct sample_target *one = a, *other = b;
	int order = compare_sites(&one->key.site, &other->key.site);

	if (!order)
		order = COMPARE(other->count, one->count);
	return order ? order : strcmp(one->key.name, other->key.name);
}

static int compare_children(const void *a, const void *b)
{
	const struct sample_node *one = *(const struct sample_node *const *)a;
	const struct sample_node *other = *(const struct sample_node *const *)b;
	int order = one->key.site.node == SAMPLE_ROOT
			    ? COMPARE(other->total, one->total)
			    : location_compare(one->key.site.location, other->key.site.location);

	return order ? order : strcmp(one->key.name, other->key.name);
}

/* A line ran at least as often as it made calls; it may show less in a loop unrolled away.
 * llvm-profgen mends that only outside inlined code. */
static void raise_to_calls(struct sample_tree *samples, enum line_count rule)
{
	const struct site *previous = NULL;
	uint64_t calls = 0;

	TABLE_EACH (struct sample_target, target, &samples->targets) {
		const struct site *site = &target->key.site;
		struct sample_line *line = sample_tree_line(samples, *site);

		if (previous && compare_sites(previous, site))
			calls = 0;
		previous = site;
		calls = add_saturating(calls, target->count);
		if (rule != LINE_COUNT_MAX || !sample_tree_node(samples, site->node)->inlined)
			line->count = max_u64(line->count, calls);
	}
}

void sample_tree_finish(struct sample_tree *samples, enum line_count rule)
{
	table_sort(&samples->targets, compare_targets);
	raise_to_calls(samples, rule);
	table_sort(&samples->lines, compare_sites);
	TABLE_EACH (struct sample_line, line, &samples->lines) {
		struct sample_node *node = sample_tree_node(samples, line->key.node);

		if (!node->lines.count++)
			node->lines.items = line;
	}
	TABLE_EACH (struct sample_target, target, &samples->targets) {
		struct sample_node *node = sample_tree_node(samples, target->key.site.node);

		if (!node->targets.count++)
			node->targets.items = target;
	}
	/* Children were added after their parents. */
	for (size_t i = samples->nodes.count; i--;) {
		struct sample_node *node = sample_tree_node(samples, i);
		struct sample_node *parent = sample_tree_node(samples, node->key.site.node);

		node->total = add_saturating(node->total, node->bytes);
		VEC_SORT(&node->children, compare_children);
		if (i != SAMPLE_ROOT) {
			parent->total = add_saturating(parent->total, node->total);
			VEC_PUSH(&parent->children, node);
		}
	}
}
