#include "aggregate/autofdo/contexts.h"

#include "aggregate/profile/hot_paths.h"
#include "base/number.h"

/* The counts of everything that was called from one site. */
struct calling_context {
	struct site key;
	struct counts counts;
};

/* How the code of an image is attributed: to lines or to probes. */
struct context_rules {
	const struct profile_image *image;
	const struct sample_tree *samples;
	void *self;
	const char *(*name)(void *self, uint64_t offset);
	struct site (*site)(void *self, struct site caller, uint64_t offset);
	void (*add)(void *self, const struct counts *counts, struct site caller);
};

/* Recursion would give a context for every depth. A call from a place that the context has already
 * called this function from goes back to that earlier context. */
static struct site fold_recursion(const struct sample_tree *samples, struct site site,
				  const char *name)
{
	const char *caller = sample_tree_node(samples, site.node)->key.name;
	size_t depth = 0;

	for (uint64_t index = site.node; index != SAMPLE_ROOT; depth++) {
		const struct named_site *earlier = &sample_tree_node(samples, index)->key;

		index = earlier->site.node;
		if (earlier->name == name && sample_tree_node(samples, index)->key.name == caller &&
		    !location_compare(earlier->site.location, site.location))
			return earlier->site;
	}
	return depth < CONTEXT_DEPTH_LIMIT ? site : (struct site){0};
}

/* A context reaches back to the last frame of another image, of a signal, or without source. */
static struct site caller_of(const struct context_rules *rules, const struct profile *profile,
			     const struct node *node, const struct site *callers)
{
	const struct frame *frame = frames_at(&profile->frames, node->key.frame);

	if (frame->image != rules->image || node->key.parent == NO_ID ||
	    !(node->key.flags & NODE_HAS_SITE) || node->key.flags & NODE_INTERRUPT)
		return (struct site){0};
	const struct frame *parent_frame =
		profile_frame(profile, &profile->stacks, node->key.parent);
	const char *name = rules->name(rules->self, frame->offset);

	if (parent_frame->image != rules->image || !name)
		return (struct site){0};
	/* The trace shows a jump to a function's cold part as a tail call. */
	if (node->key.flags & NODE_TAIL && name == rules->name(rules->self, node->key.site))
		return callers[node->key.parent];
	return fold_recursion(rules->samples,
			      rules->site(rules->self, callers[node->key.parent], node->key.site),
			      name);
}

static struct counts *counts_for(struct table *contexts, const struct site *callers, uint32_t stack)
{
	struct site caller = stack == NO_ID ? (struct site){0} : callers[stack];

	return &((struct calling_context *)table_add(contexts, &caller, NULL))->counts;
}

static void add_contexts(const struct context_rules *rules, const struct profile *profile)
{
	const struct profile_image *image = rules->image;
	struct site *callers = must_calloc(tree_size(&profile->stacks), sizeof *callers);
	struct table contexts = TABLE_OF(struct calling_context);

	for (uint32_t i = 0; i < tree_size(&profile->stacks); i++)
		callers[i] = caller_of(rules, profile, tree_at(&profile->stacks, i), callers);
	VEC_EACH (range, &image->ranges) {
		struct counts *counts = counts_for(&contexts, callers, range->owner.stack);

		VEC_PUSH(&counts->ranges, range);
	}
	VEC_EACH (branch, &image->branches) {
		struct counts *counts = counts_for(&contexts, callers, branch->owner.stack);

		VEC_PUSH(&counts->branches, branch);
	}
	TABLE_EACH (struct calling_context, context, &contexts) {
		counts_finish(&context->counts, image);
		rules->add(rules->self, &context->counts, context->key);
		counts_free(&context->counts);
	}
	table_free(&contexts);
	free(callers);
}

/* Nothing calls an inlined function, so its first line that ran stands for its head. The compiler
 * looks for it among the targets of the call site, as for any other callee. */
static void add_inlined_calls(struct sample_tree *samples)
{
	struct first_line {
		uint64_t count;
		struct location location;
	} *firsts = must_calloc(samples->nodes.count, sizeof *firsts);

	TABLE_EACH (struct sample_line, line, &samples->lines) {
		struct first_line *first = &firsts[line->key.node];

		if (line->count &&
		    (!first->count || location_compare(line->key.location, first->location) < 0))
			*first = (struct first_line){line->count, line->key.location};
	}
	for (size_t i = samples->nodes.count; i--;) {
		struct sample_node *node = sample_tree_node(samples, i);
		struct first_line *parent = &firsts[node->key.site.node];

		if (!node->inlined || node->head || !firsts[i].count)
			continue;
		node->head = firsts[i].count;
		sample_tree_add_target(samples, node->key.site, node->key.name, node->head);
		if (!parent->count ||
		    location_compare(node->key.site.location, parent->location) < 0)
			*parent = (struct first_line){node->head, node->key.site.location};
	}
	free(firsts);
}

static int check_stacks(const struct profile_image *image, struct error *error)
{
	VEC_EACH (range, &image->ranges)
		if (range->owner.stack != NO_ID)
			return 0;
	return error_set(error,
			 "this format needs the counts inside each calling context of %s, which "
			 "even --stacks leaves out: give etm-decode --stack-ranges",
			 image->path);
}

static const char *name_by_line(void *self, uint64_t offset)
{
	return attribution_name(self, offset);
}

static struct site site_by_line(void *self, struct site caller, uint64_t offset)
{
	return attribution_site(self, caller, offset);
}

static void add_by_line(void *self, const struct counts *counts, struct site caller)
{
	attribution_add(self, counts, caller);
}

int attribution_of_contexts(struct attribution *attribution, const struct profile *profile,
			    const struct profile_image *image, struct dialect dialect,
			    struct error *error)
{
	if (check_stacks(image, error) || attribution_begin(attribution, image, dialect, error))
		return -1;
	add_contexts(&(struct context_rules){image, &attribution->samples, attribution,
					     name_by_line, site_by_line, add_by_line},
		     profile);
	add_inlined_calls(&attribution->samples);
	if (!attribution_finish(attribution, error))
		return 0;
	attribution_free(attribution);
	return -1;
}

static const char *name_by_probe(void *self, uint64_t offset)
{
	return probe_attribution_name(self, offset);
}

static struct site site_by_probe(void *self, struct site caller, uint64_t offset)
{
	return probe_attribution_site(self, caller, offset);
}

static void add_by_probe(void *self, const struct counts *counts, struct site caller)
{
	probe_attribution_add(self, counts, caller);
}

int probe_attribution_of_contexts(struct probe_attribution *attribution,
				  const struct profile *profile, const struct profile_image *image,
				  struct error *error)
{
	if (check_stacks(image, error) || probe_attribution_begin(attribution, image, error))
		return -1;
	add_contexts(&(struct context_rules){image, &attribution->samples, attribution,
					     name_by_probe, site_by_probe, add_by_probe},
		     profile);
	return probe_attribution_finish(attribution, error);
}
