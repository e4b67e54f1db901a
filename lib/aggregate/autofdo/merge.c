#include "aggregate/autofdo/merge.h"

#include "base/number.h"

uint64_t fraction_of(struct fraction fraction, uint64_t count)
{
	return ((unsigned __int128)count * fraction.numerator + fraction.denominator - 1) /
	       fraction.denominator;
}

static void add_share(uint64_t *total, struct fraction share, uint64_t count)
{
	*total = add_saturating(*total, fraction_of(share, count));
}

void sample_tree_add_counts(struct sample_tree *sum, uint64_t index, const struct sample_node *node,
			    struct fraction share)
{
	add_share(&sample_tree_node(sum, index)->bytes, share, node->bytes);
	VEC_EACH (line, &node->lines) {
		struct sample_line *total =
			sample_tree_line(sum, (struct site){index, line->key.location});

		add_share(&total->count, share, line->count);
		add_share(&total->doubt, share, line->doubt);
	}
	VEC_EACH (target, &node->targets)
		sample_tree_add_target(sum, (struct site){index, target->key.site.location},
				       names_share(&sum->names, target->key.name),
				       fraction_of(share, target->count));
}

uint64_t sample_tree_enter(struct sample_tree *sum, struct site site, const char *name,
			   uint64_t head)
{
	uint64_t index = sample_tree_child(sum, site, names_share(&sum->names, name));

	add_share(&sample_tree_node(sum, index)->head, WHOLE, head);
	return index;
}

static uint64_t add_children(struct sample_tree *sum, uint64_t index,
			     const struct sample_node *node)
{
	uint64_t left_out = 0;

	VEC_EACH (child, &node->children)
		add_share(&left_out, WHOLE,
			  sample_tree_add_node(sum,
					       (struct site){index, (*child)->key.site.location},
					       *child, (*child)->head));
	return left_out;
}

uint64_t sample_tree_add_node(struct sample_tree *sum, struct site site,
			      const struct sample_node *node, uint64_t head)
{
	uint64_t index = sample_tree_enter(sum, site, node->key.name, 0);
	struct sample_node *total = sample_tree_node(sum, index);

	if (total->checksum && node->checksum && total->checksum != node->checksum)
		return node->total;
	if (node->checksum)
		total->checksum = node->checksum;
	total->inlined |= node->inlined && site.node != SAMPLE_ROOT;
	add_share(&total->head, WHOLE, head);
	sample_tree_add_counts(sum, index, node, WHOLE);
	return add_children(sum, index, node);
}

uint64_t sample_tree_merge(struct sample_tree *sum, const struct sample_tree *other)
{
	return add_children(sum, SAMPLE_ROOT, sample_tree_node(other, SAMPLE_ROOT));
}
