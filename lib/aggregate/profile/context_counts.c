#include "aggregate/profile/context_counts.h"

#include "aggregate/profile/hot_paths.h"
#include "aggregate/profile/packed_counts.h"

enum { IS_RANGE = BRANCH_KINDS };

/* A range or a branch, whoever ran it. */
struct counted_code {
	struct {
		struct profile_image *image, *to_image;
		uint64_t from, to; /* or start and last */
		uint32_t kind;	   /* of a branch, or IS_RANGE */
		uint32_t insns;
	} key;
};

/* A key of the counts has a stack in its high half, and an index of `code` in the low one. */
struct context_counts {
	uint64_t ppm;
	struct table code;
	struct packed_counts counts;
};

struct context_counts *context_counts_new(uint64_t ppm)
{
	struct context_counts *held = must_malloc(sizeof *held);

	*held = (struct context_counts){.ppm = ppm, .code = TABLE_OF(struct counted_code)};
	return held;
}

void context_counts_free(struct context_counts *held)
{
	if (!held)
		return;
	table_free(&held->code);
	packed_counts_free(&held->counts);
	free(held);
}

static void add(struct context_counts *held, struct counted_code code, uint32_t stack,
		uint64_t count)
{
	size_t index = table_index(&held->code, table_add(&held->code, &code.key, NULL));

	packed_counts_add(&held->counts, (uint64_t)stack << 32 | index, count);
}

void context_counts_add_range(struct context_counts *held, struct profile_image *image,
			      const struct profile_range *range)
{
	add(held,
	    (struct counted_code){{image, NULL, range->start, range->last, IS_RANGE, range->insns}},
	    range->owner.stack, range->count);
}

void context_counts_add_branch(struct context_counts *held, struct profile_image *image,
			       const struct profile_branch *branch)
{
	add(held,
	    (struct counted_code){
		    {image, branch->to_image, branch->from, branch->to, branch->kind, 0}},
	    branch->owner.stack, branch->count);
}

static void give(struct profile *profile, const struct counted_code *code, uint32_t stack,
		 uint64_t count)
{
	struct owner owner = NO_OWNER;

	owner.stack = stack;
	if (code->key.kind == IS_RANGE)
		profile_add_range(profile, code->key.image,
				  &(struct profile_range){.start = code->key.from,
							  .last = code->key.to,
							  .count = count,
							  .owner = owner,
							  .insns = code->key.insns});
	else
		profile_add_branch(profile, code->key.image,
				   &(struct profile_branch){.from = code->key.from,
							    .to = code->key.to,
							    .to_image = code->key.to_image,
							    .count = count,
							    .owner = owner,
							    .kind = code->key.kind});
}

void context_counts_release(struct profile *profile)
{
	struct context_counts *held = profile->context_counts;
	struct packed_reader each = packed_counts_read(&held->counts);
	uint32_t *new_nodes = hot_paths_keep(profile, held->ppm);
	struct packed_counts merged = {0};

	while (packed_next(&each))
		packed_counts_add(&merged,
				  (uint64_t)new_nodes[each.key >> 32] << 32 | (uint32_t)each.key,
				  each.count);
	free(new_nodes);
	packed_counts_free(&held->counts);
	profile->context_counts = NULL;
	for (each = packed_counts_read(&merged); packed_next(&each);)
		give(profile, table_at(&held->code, (uint32_t)each.key), (uint32_t)(each.key >> 32),
		     each.count);
	profile->saturated |= held->counts.saturated || merged.saturated;
	packed_counts_free(&merged);
	context_counts_free(held);
}
