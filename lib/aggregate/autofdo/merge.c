#include "aggregate/autofdo/merge.h"

#include "base/number.h"
#include "base/text.h"

static void add_lines(struct sample_tree *sum, uint64_t index, const struct sample_node *node)
{
	VEC_EACH (line, &node->lines) {
		struct sample_line *total =
			sample_tree_line(sum, (struct site){index, line->key.location});

		total->count = add_saturating(total->count, line->count);
		total->doubt = add_saturating(total->doubt, line->doubt);
	}
	VEC_EACH (target, &node->targets)
		sample_tree_add_target(sum, (struct site){index, target->key.site.location},
				       names_share(&sum->names, target->key.name), target->count);
}

/* Returns the bytes that were left out. */
static uint64_t add_node(struct sample_tree *sum, struct site site, const struct sample_node *node,
			 uint64_t head)
{
	uint64_t index = sample_tree_child(sum, site, names_share(&sum->names, node->key.name));
	struct sample_node *total = sample_tree_node(sum, index);
	uint64_t left_out = 0;

	if (total->checksum && node->checksum && total->checksum != node->checksum)
		return node->total;
	if (node->checksum)
		total->checksum = node->checksum;
	total->bytes = add_saturating(total->bytes, node->bytes);
	total->head = add_saturating(total->head, head);
	total->inlined |= node->inlined && site.node != SAMPLE_ROOT;
	add_lines(sum, index, node);
	VEC_EACH (child, &node->children)
		left_out = add_saturating(
			left_out, add_node(sum, (struct site){index, (*child)->key.site.location},
					   *child, (*child)->head));
	return left_out;
}

uint64_t sample_tree_merge(struct sample_tree *sum, const struct sample_tree *other)
{
	uint64_t left_out = 0;

	VEC_EACH (function, &sample_tree_node(other, SAMPLE_ROOT)->children)
		left_out = add_saturating(
			left_out, add_node(sum, (struct site){0}, *function, (*function)->head));
	return left_out;
}

/* Nothing calls an inlined copy, so the first of its lines that has a count stands for its head. */
static uint64_t entry_count(const struct sample_node *node)
{
	const struct sample_node *child = node->children.count ? node->children.items[0] : NULL;
	const struct sample_line *first = NULL;
	uint64_t count = 0;

	VEC_EACH (line, &node->lines) {
		if (first && line->key.location.line != first->key.location.line)
			break;
		if (sample_line_is_doubtful(line))
			continue;
		first = line;
		count = max_u64(count, line->count);
	}
	if (child && (!first || child->key.site.location.line <= first->key.location.line))
		count = max_u64(count, entry_count(child));
	return count;
}

/* GCC has no linkage name for an inlined lambda, and all of them are called operator(). */
static void outline_children(struct sample_tree *sum, const struct sample_node *node)
{
	VEC_EACH (each, &node->children) {
		const struct sample_node *child = *each;

		if (child->total && !text_starts_with(child->key.name, "operator()"))
			add_node(sum, (struct site){0}, child, entry_count(child));
		outline_children(sum, child);
	}
}

void sample_tree_outline(struct sample_tree *samples, enum line_count rule)
{
	struct sample_tree sum;

	sample_tree_init(&sum);
	sample_tree_merge(&sum, samples);
	VEC_EACH (function, &sample_tree_node(samples, SAMPLE_ROOT)->children)
		outline_children(&sum, *function);
	sample_tree_free(samples);
	*samples = sum;
	sample_tree_finish(samples, rule);
}
