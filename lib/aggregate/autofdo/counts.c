#include "aggregate/autofdo/counts.h"

#include "aggregate/profile/arrivals.h"
#include "base/number.h"
#include "base/search.h"
#include "record/source_lines.h"

struct change {
	uint64_t offset; /* sorted by `offset`, which must be first */
	__int128 amount;
};

static int compare_branches(const void *a, const void *b)
{
	return COMPARE((*(const struct profile_branch *const *)a)->from,
		       (*(const struct profile_branch *const *)b)->from);
}

void counts_finish(struct counts *counts, const struct profile_image *image)
{
	uint32_t instruction_size = lines_debug(image->lines)->instruction_size;
	VEC(struct change) changes = {0};
	__int128 count = 0;

	counts->instruction_size = instruction_size;
	VEC_EACH (each, &counts->ranges) {
		const struct profile_range *range = *each;

		VEC_PUSH(&changes, (struct change){range->start, range->count});
		VEC_PUSH(&changes, (struct change){add_saturating(range->last, instruction_size),
						   -(__int128)range->count});
	}
	VEC_SORT(&changes, compare_leading_u64);
	VEC_EACH (change, &changes) {
		count += change->amount;
		if (change + 1 == changes.items + changes.count ||
		    change[1].offset != change->offset)
			VEC_PUSH(&counts->steps,
				 (struct count_step){change->offset,
						     count > UINT64_MAX ? UINT64_MAX : count});
	}
	VEC_FREE(&changes);
	VEC_SORT(&counts->branches, compare_branches);
}

struct counts counts_of_image(const struct profile_image *image)
{
	struct counts counts = {.whole_image = true};

	VEC_EACH (range, &image->ranges)
		VEC_PUSH(&counts.ranges, range);
	VEC_EACH (branch, &image->branches)
		VEC_PUSH(&counts.branches, branch);
	counts_finish(&counts, image);
	return counts;
}

void counts_free(struct counts *counts)
{
	VEC_FREE(&counts->ranges);
	VEC_FREE(&counts->branches);
	VEC_FREE(&counts->steps);
}

struct stretch_counts counts_over(const struct counts *counts, uint64_t start, uint64_t size)
{
	size_t next;

	VEC_PARTITION(next, step, &counts->steps, step->offset <= start);
	struct stretch_counts result = {.first = next ? counts->steps.items[next - 1].count : 0};
	uint64_t count = result.first, end = start + size;

	while (start < end) {
		struct count_step step = {.offset = end};

		if (next < counts->steps.count && counts->steps.items[next].offset < end)
			step = counts->steps.items[next++];
		result.most = max_u64(result.most, count);
		result.bytes = add_saturating(result.bytes,
					      multiply_saturating(count, step.offset - start));
		start = step.offset;
		count = step.count;
	}
	return result;
}

/* Sets `kind` if it was ever taken. */
static uint64_t sum_taken(const struct counts *counts, uint64_t from, enum branch_kind *kind)
{
	uint64_t taken = 0;
	size_t i;

	VEC_PARTITION(i, branch, &counts->branches, (*branch)->from < from);
	for (; i < counts->branches.count && counts->branches.items[i]->from == from; i++) {
		taken = add_saturating(taken, counts->branches.items[i]->count);
		*kind = counts->branches.items[i]->kind;
	}
	return taken;
}

uint64_t counts_taken(const struct counts *counts, uint64_t from)
{
	enum branch_kind kind;

	return sum_taken(counts, from, &kind);
}

/* A statement without code stands between two instructions, and a label may lie on either side of
 * it. What came from the instruction before passed it in any case, and after a jump it can only be
 * behind the label. */
static uint64_t sure_passes(const struct counts *counts, uint64_t offset, uint64_t at_offset)
{
	uint64_t before = offset - counts->instruction_size;
	uint64_t passes = counts_over(counts, before, 0).first;
	enum branch_kind kind = BRANCH_UNKNOWN;
	uint64_t taken = sum_taken(counts, before, &kind);

	if (kind == BRANCH_JUMP || kind == BRANCH_INDIRECT_JUMP || kind == BRANCH_RETURN)
		return at_offset;
	if (kind != BRANCH_CALL && kind != BRANCH_INDIRECT_CALL)
		passes -= min_u64(passes, taken);
	return min_u64(passes, at_offset);
}

struct stretch_counts counts_of_row(const struct counts *counts,
				    const struct lines_function *function,
				    const struct lines_row *row)
{
	uint64_t offset = function->start + row->at;
	struct stretch_counts ran = counts_over(counts, offset, row->size);

	ran.least = row->size || !ran.first ? ran.first : sure_passes(counts, offset, ran.first);
	return ran;
}

/* Whether the name has this clone suffix, which may be followed by others: f.resume.llvm.7. */
static bool has_suffix(const char *name, const char *suffix)
{
	const char *at = strstr(name, suffix);

	return at && (!at[strlen(suffix)] || at[strlen(suffix)] == '.');
}

/* Clang makes functions of the later parts of a coroutine, and of cold regions. A name with a dot
 * of its own, such as Go's main.T.resume, is its symbol and is not mangled. */
static bool only_continues(const struct lines_function *function)
{
	const char *name = function->scopes.items[0].name;
	const char *symbol = function->symbol ? function->symbol : name;

	if (!symbol || function->gcc)
		return false;
	if (has_suffix(symbol, ".cold"))
		return true;
	return (function->symbol || text_starts_with(symbol, "_Z")) &&
	       (has_suffix(symbol, ".resume") || has_suffix(symbol, ".destroy") ||
		has_suffix(symbol, ".cleanup"));
}

/* Whether a branch to the entry of `callee` from `caller`, which may be NULL, begins a new call. */
static bool branch_enters(const struct profile_branch *branch, const struct lines_function *caller,
			  const struct lines_function *callee)
{
	if (branch->kind == BRANCH_RETURN || branch->kind == BRANCH_EXCEPTION_RETURN ||
	    only_continues(callee))
		return false;
	if (!caller)
		return true;
	if (caller->entry == callee->entry)
		return branch_links(branch->kind) || branch->kind == BRANCH_INDIRECT_JUMP;
	return !callee->symbol || !strstr(callee->symbol, ".part.") ||
	       caller->scopes.items[0].name != callee->scopes.items[0].name;
}

static void add_functions_that_ran(struct table *table, const struct counts *counts,
				   struct lines *lines)
{
	struct {
		const struct lines_function *items;
		size_t count;
	} functions;

	functions.items = lines_functions(lines, &functions.count);
	VEC_EACH (range, &counts->ranges) {
		size_t i;

		VEC_PARTITION(i, function, &functions,
			      function->start + function->size <= (*range)->start);
		for (; i < functions.count && functions.items[i].start <= (*range)->last; i++)
			table_add(table, &functions.items[i].entry, NULL);
	}
}

static const struct lines_function *function_entered_at(const struct profile_image *image,
							uint64_t offset)
{
	const struct lines_function *function = lines_function_at(image->lines, offset);

	return function && function->entry == offset ? function : NULL;
}

static const struct lines_function *entered_by(const struct profile_image *image,
					       const struct profile_branch *branch, uint64_t to)
{
	const struct lines_function *callee = function_entered_at(image, to);

	return callee && branch_enters(branch, lines_function_at(image->lines, branch->from),
				       callee)
		       ? callee
		       : NULL;
}

const struct lines_function *branch_callee(const struct profile_image *image,
					   const struct profile_branch *branch)
{
	return branch->to_image == image
		       ? entered_by(image, branch, arrivals_behind_stubs(image, branch->to))
		       : NULL;
}

static void add_calls(struct table *table, uint64_t entry, uint64_t count)
{
	struct function_calls *calls = table_add(table, &entry, NULL);

	calls->count = add_saturating(calls->count, count);
}

/* The newest entry of a branch stack is a branch with no range after it, so samples show more
 * calls than passes through the first instruction. */
static void raise_to_branches(struct table *table, const struct counts *counts,
			      const struct profile_image *image)
{
	struct table taken = TABLE_OF(struct function_calls);

	VEC_EACH (branch, &counts->branches)
		if ((*branch)->to_image == image && entered_by(image, *branch, (*branch)->to))
			add_calls(&taken, (*branch)->to, (*branch)->count);
	TABLE_EACH (const struct profile_arrival, arrival, &image->arrivals) {
		const struct lines_function *callee = function_entered_at(image, arrival->key);

		if (callee && !only_continues(callee))
			add_calls(&taken, arrival->key, arrival->count);
	}
	TABLE_EACH (const struct function_calls, by_branch, &taken) {
		struct function_calls *calls = table_add(table, &by_branch->key, NULL);

		calls->count = max_u64(calls->count, by_branch->count);
	}
	table_free(&taken);
}

/* Counting the first instruction also finds the calls whose branch is not in the trace: those of
 * signal handlers, and those from code that a filter left out. */
struct table counts_calls(const struct counts *counts, const struct profile_image *image)
{
	struct table table = TABLE_OF(struct function_calls);

	add_functions_that_ran(&table, counts, image->lines);
	TABLE_EACH (struct function_calls, calls, &table) {
		const struct lines_function *function = function_entered_at(image, calls->key);

		if (!function || !only_continues(function))
			calls->count = counts_over(counts, calls->key, 0).first;
	}
	VEC_EACH (each, &counts->branches) {
		const struct profile_branch *branch = *each;
		struct function_calls *calls = table_find(&table, &branch->to);

		if (!calls || branch->to_image != image || branch->kind == BRANCH_EXCEPTION_RETURN)
			continue;
		const struct lines_function *callee = lines_function_at(image->lines, branch->to);

		if (callee &&
		    !branch_enters(branch, lines_function_at(image->lines, branch->from), callee))
			calls->count -= min_u64(calls->count, branch->count);
	}
	if (counts->whole_image)
		raise_to_branches(&table, counts, image);
	return table;
}
