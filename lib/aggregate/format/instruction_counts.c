#include "aggregate/format/instruction_counts.h"

#include "aggregate/format/weights.h"
#include "base/search.h"

static struct counted_function *function_at(struct instruction_counts *counts,
					    const struct profile_image *image, uint64_t offset)
{
	const struct function_code *code = image ? code_list_find(image->code, offset) : NULL;
	struct counted_function *function;
	uint64_t at;

	if (!code || !code->instructions.count)
		return NULL;
	function = table_add(&counts->functions, (const void *)&code, NULL);
	if (function->image)
		return function;
	function->image = image;
	at = code->key;
	VEC_EACH (instruction, &code->instructions) {
		VEC_PUSH(&function->instructions, (struct instruction_count){.offset = at});
		at = add_saturating(at, instruction->size);
	}
	return function;
}

static struct instruction_count *instruction_at(const struct counted_function *function,
						uint64_t offset)
{
	size_t after;

	VEC_PARTITION(after, instruction, &function->instructions, instruction->offset <= offset);
	return &function->instructions.items[after - 1];
}

static void charge(struct counted_function *function, struct instruction_count *instruction,
		   uint64_t count, uint64_t weight)
{
	instruction->count = add_saturating(instruction->count, count);
	instruction->weight = add_saturating(instruction->weight, weight);
	function->count = add_saturating(function->count, count);
	function->weight = add_saturating(function->weight, weight);
}

/* The trace does not say how cycles divide within a range, so they are spread evenly. */
static void add_range(struct instruction_counts *counts, const struct profile_image *image,
		      const struct profile_range *range, enum weight kind)
{
	uint64_t weight = profile_range_weight_by(range, kind);
	uint64_t length = profile_range_length(range);
	uint64_t done = 0, charged = 0;
	struct counted_function *function;

	for (uint64_t at = range->start; (function = function_at(counts, image, at));) {
		struct instruction_count *instruction = instruction_at(function, at);
		size_t index = (size_t)(instruction - function->instructions.items);
		uint64_t next = instruction->offset + function->key->instructions.items[index].size;
		bool is_last = next > range->last || next <= at;
		uint64_t share = is_last ? weight : weight_share(weight, ++done, length);

		charge(function, instruction, range->count, share - charged);
		charged = share;
		at = next;
		if (!is_last)
			continue;
		instruction->taken = add_saturating(
			instruction->taken, subtract_saturating(range->count, range->not_taken));
		instruction->conditional |= range->not_taken > 0;
		break;
	}
	counts->total = add_saturating(counts->total, weight);
	counts->without_code = add_saturating(counts->without_code, weight - charged);
}

static void add_image(struct instruction_counts *counts, const struct profile_image *image,
		      enum weight kind)
{
	VEC_EACH (range, &image->ranges)
		add_range(counts, image, range, kind);
	VEC_EACH (branch, &image->branches) {
		const struct counted_function *function =
			branch->kind == BRANCH_CONDITIONAL
				? function_at(counts, image, branch->from)
				: NULL;

		if (function)
			instruction_at(function, branch->from)->conditional = true;
	}
}

static void add_sample(struct instruction_counts *counts, const struct view *view,
		       const struct profile_sample *sample)
{
	const struct frame *leaf =
		&view->frames[tree_at(&view->job->profile->sampled, sample->key.node)->key.frame];
	struct counted_function *function = function_at(counts, leaf->image, leaf->offset);
	uint64_t weight = view_sample_weight(view, sample);

	counts->total = add_saturating(counts->total, weight);
	if (function)
		charge(function, instruction_at(function, leaf->offset), sample->count, weight);
	else
		counts->without_code = add_saturating(counts->without_code, weight);
}

static int hottest_first(const void *left, const void *right)
{
	const struct counted_function *a = left;
	const struct counted_function *b = right;

	RETURN_IF_ORDERED(COMPARE(b->weight, a->weight));
	RETURN_IF_ORDERED(COMPARE(a->image->index, b->image->index));
	return COMPARE(a->key->key, b->key->key);
}

struct instruction_counts instruction_counts_make(const struct view *view)
{
	const struct format_job *job = view->job;
	struct instruction_counts counts = {TABLE_OF(struct counted_function), weight_outside(job),
					    0};

	for (size_t i = 0; !job->view->event && i < job->image_count; i++)
		add_image(&counts, job->images[i], view_trace_weight(job->view));
	TABLE_EACH (const struct profile_sample, sample, &job->profile->samples)
		if (job->view->event && view_shows_sample(view, sample))
			add_sample(&counts, view, sample);
	table_sort(&counts.functions, hottest_first);
	return counts;
}

void instruction_counts_free(struct instruction_counts *counts)
{
	TABLE_EACH (struct counted_function, function, &counts->functions)
		VEC_FREE(&function->instructions);
	table_free(&counts->functions);
}
