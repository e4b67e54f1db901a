/* lld's two ordering files: symbols by heat, and a weighted call graph. */
#include "aggregate/format/ordering.h"

#include "aggregate/explain.h"
#include "aggregate/format/formats.h"
#include "aggregate/format/print.h"
#include "aggregate/profile/arrivals.h"
#include "aggregate/shortfall.h"
#include "base/number.h"
#include "image/symbol/stubs.h"

/* A function, or a call from one to another. */
struct ordering_entry {
	struct {
		const char *symbol, *callee;
	} key;
	uint64_t weight;
	uint64_t lowest; /* offset that ran in the function */
};

static int heaviest_first(const void *left, const void *right)
{
	const struct ordering_entry *a = left;
	const struct ordering_entry *b = right;

	RETURN_IF_ORDERED(COMPARE(b->weight, a->weight));
	RETURN_IF_ORDERED(text_compare(a->key.symbol, b->key.symbol));
	return text_compare(a->key.callee, b->key.callee);
}

bool linker_can_take(const char *symbol)
{
	size_t length = symbol ? strlen(symbol) : 0;

	for (size_t at = 0, size; at < length; at += size)
		if (!(size = text_printable(symbol + at, length - at)) || symbol[at] == ' ')
			return false;
	return length && symbol[0] != '#' && !symbol_is_stub(symbol);
}

static struct ordering_entry *add_entry(struct table *entries, const char *symbol,
					const char *callee, uint64_t weight)
{
	struct ordering_entry wanted = {.key = {symbol, callee}};
	struct ordering_entry *entry = table_add(entries, &wanted.key, NULL);

	if (!entry->weight)
		entry->lowest = UINT64_MAX;
	entry->weight = add_saturating(entry->weight, weight);
	return entry;
}

/* A range may begin in a stub that runs on into its function. */
static const char *symbol_of_range(const struct profile_image *image,
				   const struct profile_range *range)
{
	const char *symbol = profile_symbol(image, range->start);

	return symbol_is_bti_thunk(symbol) ? profile_symbol(image, range->last) : symbol;
}

static const struct ordering_entry *find_function(const struct table *functions, const char *symbol)
{
	return table_find(functions, &(struct ordering_entry){.key.symbol = symbol}.key);
}

/* Returns the instructions in functions that cannot be named. The linker places stubs itself. */
static uint64_t collect_functions(const struct profile_image *image, struct table *functions)
{
	uint64_t nameless = 0;

	VEC_EACH (range, &image->ranges) {
		const char *symbol = symbol_of_range(image, range);
		struct ordering_entry *function;

		if (!find_function(functions, symbol) && !linker_can_take(symbol)) {
			if (!symbol || !symbol_is_stub(symbol))
				nameless = add_saturating(nameless, profile_range_weight(range));
			continue;
		}
		function = add_entry(functions, symbol, NULL, profile_range_weight(range));
		function->lowest = min_u64(function->lowest, range->start);
	}
	return nameless;
}

/* Branch samples may not tell a call from a return, but only a call goes to the entry. */
static bool enters(const struct profile_branch *branch, uint64_t to,
		   const struct ordering_entry *callee)
{
	if (branch->kind == BRANCH_UNKNOWN)
		return to == callee->lowest;
	return branch->kind != BRANCH_RETURN && branch->kind != BRANCH_EXCEPTION_RETURN;
}

/* A branch need not name its ends, as long as the ranges around them do. */
static const char *symbol_at(const struct profile_image *image, uint64_t offset)
{
	const char *symbol = profile_symbol(image, offset);
	const struct profile_range *range = symbol ? NULL : profile_range_before(image, offset);

	return range && offset <= range->last ? symbol_of_range(image, range) : symbol;
}

static void collect_calls(const struct profile *profile, const struct profile_image *image,
			  const struct table *functions, struct table *calls)
{
	VEC_EACH (branch, &image->branches) {
		const struct ordering_entry *caller, *callee;

		if (branch->to_image != image)
			continue;
		uint64_t to = arrivals_behind_stubs(image, branch->to);

		caller = find_function(functions, symbol_at(image, branch->from));
		callee = find_function(functions,
				       arrivals_behind_plt(profile, symbol_at(image, to)));
		if (caller && callee && caller != callee && enters(branch, to, callee))
			add_entry(calls, caller->key.symbol, callee->key.symbol, branch->count);
	}
}

static void print_entries(struct writer *out, struct table *entries)
{
	table_sort(entries, heaviest_first);
	TABLE_EACH (const struct ordering_entry, entry, entries) {
		print_text(out, entry->key.symbol);
		if (entry->key.callee) {
			print_text(out, " ");
			print_text(out, entry->key.callee);
			print_decimal(out, " ", entry->weight);
		}
		print_newline(out);
	}
}

static int write_ordering(const struct format_job *job, struct error *error)
{
	const struct profile_image *image = job->image_count ? job->images[0] : NULL;
	bool wants_calls = job->format == &call_graph_format;
	struct table functions = TABLE_OF(struct ordering_entry);
	struct table calls = TABLE_OF(struct ordering_entry);
	uint64_t nameless;
	int status = 0;

	if (!image)
		return 0;
	if (explain_if_unresolved(job, error))
		return -1;
	nameless = collect_functions(image, &functions);
	if (wants_calls)
		collect_calls(job->profile, image, &functions, &calls);
	if (!functions.count && !job->allow_empty)
		status = error_set(error,
				   "the profile is empty: %s has no symbols for the code that ran; "
				   "give --symfs a copy that is not stripped",
				   image->path);
	else if (wants_calls && !calls.count && !job->allow_empty)
		status = error_set(error,
				   "the profile is empty: no function of %s called another; "
				   "use --format symbol-order",
				   image->path);
	else
		status =
			shortfall_leave_out(job, nameless, "instructions",
					    "their functions have no symbol that the linker's file "
					    "can spell",
					    error);
	if (!status)
		print_entries(job->out, wants_calls ? &calls : &functions);
	table_free(&functions);
	table_free(&calls);
	return status;
}

const struct format symbol_order_format = {
	.name = "symbol-order",
	.extension = "order",
	.summary = "the hottest functions first, for lld --symbol-ordering-file",
	.keeps = KEEP_COUNTS | KEEP_PLACES,
	.binaries = FORMAT_ONE_BINARY,
	.write = write_ordering,
};

const struct format call_graph_format = {
	.name = "call-graph",
	.extension = "callgraph",
	.summary = "counted calls, for lld --call-graph-ordering-file",
	.keeps = KEEP_COUNTS | KEEP_PLACES,
	.binaries = FORMAT_ONE_BINARY,
	.write = write_ordering,
};
