#include "aggregate/autofdo/probes.h"

#include "aggregate/autofdo/check.h"
#include "base/number.h"
#include "base/search.h"
#include "record/source_lines.h"

struct call_probe {
	uint64_t key; /* the offset */
	size_t function;
	const struct probe *probe;
};

struct probed_name {
	const char *key;
	size_t first; /* an index of `functions` */
};

static int fail_without_probes(const struct profile_image *image, struct error *error)
{
	return error_set(error,
			 "no pseudo-probes for the code that ran in %s: build all of it with clang "
			 "-g -fpseudo-probe-for-profiling and give --symfs a copy that is not "
			 "stripped, or use --format llvm",
			 image->path);
}

static void add_function(struct probe_attribution *attribution, struct table *by_name,
			 const struct probed_function *function)
{
	size_t index = attribution->functions.count;
	struct named_probes named = {
		function, (const char **)must_calloc(function->scopes.count, sizeof *named.names),
		index};
	bool added;

	for (size_t i = 0; i < function->scopes.count; i++)
		named.names[i] = dialect_llvm_name(function->scopes.items[i].name,
						   &attribution->samples.names);
	struct probed_name *known = table_add(by_name, (const void *)named.names, &added);

	if (added) {
		known->first = index;
	} else {
		named.next_namesake = attribution->functions.items[known->first].next_namesake;
		attribution->functions.items[known->first].next_namesake = index;
	}
	VEC_PUSH(&attribution->functions, named);
	VEC_EACH (probe, &function->probes) {
		struct call_probe call = {function->start + probe->at, index, probe};

		if (probe->kind != PROBE_BLOCK)
			*(struct call_probe *)table_add(&attribution->calls, &call.key, NULL) =
				call;
	}
}

int probe_attribution_begin(struct probe_attribution *attribution,
			    const struct profile_image *image, struct error *error)
{
	struct table by_name = TABLE_OF(struct probed_name);

	if (!lines_debug(image->lines))
		return check_lines(image, error);
	*attribution = (struct probe_attribution){image, .calls = TABLE_OF(struct call_probe)};
	sample_tree_init(&attribution->samples);
	TABLE_EACH (const struct probes_entry, entry, &lines_code_maps(image->lines)->probes)
		add_function(attribution, &by_name, &entry->function);
	table_free(&by_name);
	return 0;
}

void probe_attribution_free(struct probe_attribution *attribution)
{
	VEC_EACH (named, &attribution->functions)
		free((void *)named->names);
	VEC_FREE(&attribution->functions);
	table_free(&attribution->calls);
	sample_tree_free(&attribution->samples);
}

static size_t first_ending_after(const struct probe_attribution *attribution, uint64_t offset)
{
	size_t index;

	VEC_PARTITION(index, named, &attribution->functions,
		      named->function->start + named->function->size <= offset);
	return index;
}

const char *probe_attribution_name(const struct probe_attribution *attribution, uint64_t offset)
{
	size_t index = first_ending_after(attribution, offset);

	return index < attribution->functions.count &&
			       attribution->functions.items[index].function->start <= offset
		       ? attribution->functions.items[index].names[0]
		       : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by LINES_DEPTH_LIMIT */
static uint64_t scope_node(struct probe_attribution *attribution, struct site caller,
			   const struct named_probes *named, uint32_t index)
{
	const struct probe_scope *scope = &named->function->scopes.items[index];
	struct site site = caller;

	if (index)
		site = (struct site){scope_node(attribution, caller, named, scope->parent),
				     {.line = scope->site}};
	uint64_t found = sample_tree_child(&attribution->samples, site, named->names[index]);
	struct sample_node *node = sample_tree_node(&attribution->samples, found);

	node->checksum = scope->checksum;
	node->inlined |= index != 0;
	return found;
}

struct site probe_attribution_site(struct probe_attribution *attribution, struct site caller,
				   uint64_t offset)
{
	const struct call_probe *call = table_find(&attribution->calls, &offset);

	if (!call)
		return (struct site){0};
	return (struct site){scope_node(attribution, caller,
					&attribution->functions.items[call->function],
					call->probe->scope),
			     {call->probe->id, call->probe->discriminator}};
}

/* With contexts, the compiler looks for an inlined function among the targets of its call. */
static void add_inlined_call(struct sample_tree *samples, const struct sample_node *callee,
			     uint64_t count)
{
	struct sample_node *caller = sample_tree_node(samples, callee->key.site.node);

	caller->bytes = add_saturating(caller->bytes, count);
	sample_tree_add_target(samples, callee->key.site, callee->key.name, count);
}

/* Every probe counts, since one that is absent means a block that was optimised away. The copies of
 * a probe share its passes, so they add up. */
static void add_probes(struct probe_attribution *attribution, const struct counts *counts,
		       struct site caller, const struct named_probes *named)
{
	struct site site = {0};
	uint32_t scope = UINT32_MAX;

	VEC_EACH (probe, &named->function->probes) {
		uint64_t count = counts_over(counts, named->function->start + probe->at, 0).first;

		if (probe->scope != scope)
			site.node = scope_node(attribution, caller, named, scope = probe->scope);
		site.location = (struct location){probe->id, probe->discriminator};
		struct sample_line *line = sample_tree_line(&attribution->samples, site);
		struct sample_node *node = sample_tree_node(&attribution->samples, site.node);

		line->count = add_saturating(line->count, count);
		node->bytes = add_saturating(node->bytes, count);
		if (probe->id != PROBE_ENTRY_ID)
			continue;
		node->head = add_saturating(node->head, count);
		if (scope && count && !counts->whole_image)
			add_inlined_call(&attribution->samples, node, count);
	}
}

/* All the parts and clones that have this name, whichever of them ran. */
static void add_namesakes(struct probe_attribution *attribution, const struct counts *counts,
			  struct site caller, size_t first)
{
	size_t index = first;

	do {
		add_probes(attribution, counts, caller, &attribution->functions.items[index]);
		index = attribution->functions.items[index].next_namesake;
	} while (index != first);
}

static void add_target(struct probe_attribution *attribution, struct site caller,
		       const struct profile_branch *branch)
{
	if (!table_find(&attribution->calls, &branch->from))
		return;
	const struct lines_function *callee = branch_callee(attribution->image, branch);
	const char *name = callee ? dialect_name(&(struct dialect){.consumer = FOR_LLVM}, callee,
						 callee->scopes.items, &attribution->samples.names)
				  : NULL;

	if (name)
		sample_tree_add_target(&attribution->samples,
				       probe_attribution_site(attribution, caller, branch->from),
				       name, branch->count);
}

void probe_attribution_add(struct probe_attribution *attribution, const struct counts *counts,
			   struct site caller)
{
	struct table done = TABLE_OF(struct probed_name);
	bool added;

	VEC_EACH (range, &counts->ranges)
		for (size_t i = first_ending_after(attribution, (*range)->start);
		     i < attribution->functions.count &&
		     attribution->functions.items[i].function->start <= (*range)->last;
		     i++) {
			table_add(&done, (const void *)attribution->functions.items[i].names,
				  &added);
			if (added)
				add_namesakes(attribution, counts, caller, i);
		}
	VEC_EACH (branch, &counts->branches)
		add_target(attribution, caller, *branch);
	table_free(&done);
}

static uint64_t bytes_with_probes(const struct probe_attribution *attribution)
{
	uint32_t instruction_size = lines_debug(attribution->image->lines)->instruction_size;
	uint64_t bytes = 0;

	VEC_EACH (range, &attribution->image->ranges)
		if (probe_attribution_name(attribution, range->start))
			bytes = add_saturating(
				bytes,
				multiply_saturating(range->last - range->start + instruction_size,
						    range->count));
	return bytes;
}

int probe_attribution_finish(struct probe_attribution *attribution, struct error *error)
{
	const struct profile_image *image = attribution->image;

	sample_tree_finish(&attribution->samples, LINE_COUNT_STATEMENT);
	attribution->samples.attributed_bytes = bytes_with_probes(attribution);
	if (!attribution->samples.attributed_bytes) {
		probe_attribution_free(attribution);
		return fail_without_probes(image, error);
	}
	if (!lines_debug(image->lines)->units)
		remark("%s has no debug information, so the profile has no call targets: build it "
		       "with -g",
		       image->path);
	return 0;
}

int probe_attribution_of_image(struct probe_attribution *attribution,
			       const struct profile_image *image, struct error *error)
{
	if (probe_attribution_begin(attribution, image, error))
		return -1;
	struct counts counts = counts_of_image(image);

	probe_attribution_add(attribution, &counts, (struct site){0});
	counts_free(&counts);
	return probe_attribution_finish(attribution, error);
}
