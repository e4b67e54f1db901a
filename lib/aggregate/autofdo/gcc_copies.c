#include "aggregate/autofdo/gcc_copies.h"

#include "aggregate/autofdo/merge.h"
#include "base/number.h"
#include "base/text.h"

struct split_part {
	const char *key;
	const struct sample_node *node; /* NULL if it never ran */
	uint64_t calls, joined_calls;
};

struct joining {
	struct sample_tree sum;
	struct table parts;
};

static bool is_part(const struct sample_node *node)
{
	return text_ends_with(node->key.name, GCC_PART_SUFFIX);
}

static size_t function_name_length(const struct sample_node *part)
{
	return strlen(part->key.name) - strlen(GCC_PART_SUFFIX);
}

static bool is_part_of(const struct sample_node *part, const struct sample_node *head)
{
	size_t length = function_name_length(part);

	return strlen(head->key.name) == length && !memcmp(head->key.name, part->key.name, length);
}

/* A call of a part is a child that has nothing but a head count. */
static void find_parts(struct table *parts, const struct sample_tree *samples)
{
	TABLE_EACH (const struct sample_node, node, &samples->nodes) {
		if (!node->key.name || !is_part(node))
			continue;
		struct split_part *part = table_add(parts, (const void *)&node->key.name, NULL);

		if (node->key.site.node == SAMPLE_ROOT)
			part->node = node;
		else
			part->calls = add_saturating(part->calls, node->head);
	}
}

/* Calls from inside a part are not followed, since they may be recursive. */
static void add_joined(struct joining *joining, uint64_t index, const struct sample_node *node,
		       struct fraction share, bool is_in_part)
{
	sample_tree_add_counts(&joining->sum, index, node, share);
	VEC_EACH (each, &node->children) {
		const struct sample_node *child = *each;
		struct site site = {index, child->key.site.location};
		struct split_part *part =
			table_find(&joining->parts, (const void *)&child->key.name);

		if (!part) {
			add_joined(joining,
				   sample_tree_enter(&joining->sum, site, child->key.name, 0),
				   child, share, is_in_part);
		} else if (part->node && child->head && !is_in_part && is_part_of(child, node)) {
			part->joined_calls = add_saturating(part->joined_calls, child->head);
			add_joined(joining, index, part->node,
				   (struct fraction){child->head, part->calls}, true);
		}
	}
}

/* What no head accounts for goes to the function itself. */
static void add_remainder(struct joining *joining, const struct split_part *part)
{
	struct fraction share =
		part->calls ? (struct fraction){part->calls - part->joined_calls, part->calls}
			    : WHOLE;

	if (!part->node || !share.numerator)
		return;
	char *name = must_strndup(part->key, function_name_length(part->node));

	add_joined(joining,
		   sample_tree_enter(&joining->sum, (struct site){0}, name,
				     fraction_of(share, part->node->head)),
		   part->node, share, true);
	free(name);
}

static void replace(struct sample_tree *samples, const struct sample_tree *sum,
		    enum line_count rule)
{
	sample_tree_free(samples);
	*samples = *sum;
	sample_tree_finish(samples, rule);
}

void gcc_join_parts(struct sample_tree *samples, enum line_count rule)
{
	struct joining joining = {.parts = TABLE_OF(struct split_part)};

	sample_tree_init(&joining.sum);
	find_parts(&joining.parts, samples);
	VEC_EACH (each, &sample_tree_node(samples, SAMPLE_ROOT)->children) {
		const struct sample_node *function = *each;

		if (!is_part(function))
			add_joined(&joining,
				   sample_tree_enter(&joining.sum, (struct site){0},
						     function->key.name, function->head),
				   function, WHOLE, false);
	}
	TABLE_EACH (const struct split_part, part, &joining.parts)
		add_remainder(&joining, part);
	table_free(&joining.parts);
	replace(samples, &joining.sum, rule);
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
			sample_tree_add_node(sum, (struct site){0}, child, entry_count(child));
		outline_children(sum, child);
	}
}

void gcc_outline_copies(struct sample_tree *samples, enum line_count rule)
{
	struct sample_tree sum;

	sample_tree_init(&sum);
	sample_tree_merge(&sum, samples);
	VEC_EACH (function, &sample_tree_node(samples, SAMPLE_ROOT)->children)
		outline_children(&sum, *function);
	replace(samples, &sum, rule);
}
