#include "aggregate/autofdo/coverage.h"

#include "aggregate/autofdo/source_map.h"

#include "aggregate/autofdo/tally.h"
#include "record/source_lines.h"

/* A function, or one inlined copy of a function. */
struct copy_key {
	uint64_t entry, scope_id;
};

struct copy {
	struct copy_key key;
	const struct lines_function *function;
	const struct lines_scope *scope;
	/* The first that ran, from the declaration; it stands for the calls of an inlined copy. */
	uint32_t first_line;
	uint64_t calls;
};

struct copy_line {
	struct copy_line_key {
		struct copy_key copy;
		const char *file;
		uint64_t line;
	} key;
	struct line_tally tally;
};

struct branch_line {
	struct covered_key key;
	uint64_t branches;
};

struct image_coverage {
	struct coverage *coverage;
	struct counts counts;
	struct table copies, lines, branch_lines;
	uint64_t bytes;
};

void coverage_init(struct coverage *coverage, const struct source_options *options)
{
	*coverage = (struct coverage){
		.options = options,
		.items = TABLE_OF(struct covered),
		.paths = TABLE_OF(struct mapped_path),
	};
}

void coverage_free(struct coverage *coverage)
{
	names_free(&coverage->names);
	table_free(&coverage->items);
	table_free(&coverage->paths);
}

static struct covered_key key_for(struct image_coverage *covered, enum coverage_kind kind,
				  const char *file, uint32_t line)
{
	struct coverage *coverage = covered->coverage;

	file = source_map_shared(coverage->options, &coverage->paths, &coverage->names, file);
	return (struct covered_key){.file = file, .kind = kind, .line = line};
}

static struct covered *add_count(struct image_coverage *covered, const struct covered_key *key,
				 uint64_t count)
{
	struct covered *item = table_add(&covered->coverage->items, key, NULL);

	item->count = add_saturating(item->count, count);
	return item;
}

static struct copy_line *copy_line(struct image_coverage *covered,
				   const struct lines_function *function, uint32_t scope,
				   const char *file, uint32_t line)
{
	struct copy_line_key key = {
		{function->entry, function->scopes.items[scope].id}, file, line};

	return table_add(&covered->lines, &key, NULL);
}

/* As in gcov, the brace that ends a function with a result is not a line of code: its `return` is.
 * GCC's line table shows the brace as a last line that has one row. */
static bool is_closing_brace(const struct lines_function *function, const struct lines_row *row)
{
	if (!function->gcc || !function->returns || function->start != function->entry ||
	    row != &function->rows.items[function->rows.count - 1] || row == function->rows.items)
		return false;
	VEC_EACH (other, &function->rows)
		if (other != row && other->line >= row->line)
			return false;
	return true;
}

static void cover_rows(struct image_coverage *covered, const struct lines_function *function)
{
	const struct lines_scope *self = function->scopes.items;

	VEC_EACH (row, &function->rows) {
		if (!row->file || !row->line)
			continue;
		struct stretch_counts ran = counts_of_row(&covered->counts, function, row);
		/* GCC gives the prologue to the opening brace, and gcov to the function's name. */
		bool prologue = function->gcc && row == function->rows.items &&
				function->start == function->entry && self->line &&
				row->file == self->file;

		covered->bytes = add_saturating(covered->bytes, ran.bytes);
		if (!is_closing_brace(function, row))
			line_tally_add(&copy_line(covered, function, row->scope, row->file,
						  prologue ? self->line : row->line)
						->tally,
				       row, &ran, 1);
	}
}

static void cover_branches(struct image_coverage *covered, const struct lines_function *function)
{
	VEC_EACH (at, &function->conditionals) {
		uint64_t offset = function->start + *at;
		const struct lines_row *row = lines_function_row(function, offset);

		if (!row || !row->file || !row->line)
			continue;
		struct covered_key key = key_for(covered, COVERED_BRANCH, row->file, row->line);
		struct branch_line *line = table_add(&covered->branch_lines, &key, NULL);
		uint64_t taken = counts_taken(&covered->counts, offset);

		key.ordinal = line->branches++;
		struct covered *item =
			add_count(covered, &key,
				  max_u64(counts_over(&covered->counts, offset, 0).first, taken));

		item->taken = add_saturating(item->taken, taken);
	}
}

static void cover_function(struct image_coverage *covered, const struct lines_function *function)
{
	VEC_EACH (scope, &function->scopes) {
		struct copy *copy = table_add(&covered->copies,
					      &(struct copy_key){function->entry, scope->id}, NULL);

		copy->function = function;
		copy->scope = scope;
	}
	cover_rows(covered, function);
	cover_branches(covered, function);
}

static uint64_t line_count(const struct image_coverage *covered, const struct copy_line *line)
{
	bool by_max = covered->coverage->options->line_count == LINE_COUNT_MAX;

	return line_tally_count(&line->tally, by_max && line->tally.has_instruction
						      ? LINE_COUNT_MAX
						      : LINE_COUNT_STATEMENT);
}

static void offer_first_line(struct image_coverage *covered, const struct copy_line *line)
{
	struct copy *copy = table_find(&covered->copies, &line->key.copy);
	uint64_t count = line_count(covered, line);
	/* A line above the declaration strayed here from another function, and wraps to last. */
	uint32_t distance = (uint32_t)line->key.line - copy->scope->line;

	if (count && (!copy->calls || distance < copy->first_line)) {
		copy->first_line = distance;
		copy->calls = count;
	}
}

/* A line that only calls an inlined function may have no instruction of its own. */
static void infer_inlined_calls(struct image_coverage *covered)
{
	TABLE_EACH (struct copy_line, line, &covered->lines)
		offer_first_line(covered, line);
	/* Children come after their parents. */
	for (size_t i = covered->copies.count; i--;) {
		const struct copy *copy = table_at(&covered->copies, i);
		const struct lines_scope *scope = copy->scope;

		if (!scope->id || !scope->call_file || !scope->call_line)
			continue;
		struct copy_line *call = copy_line(covered, copy->function, scope->parent,
						   scope->call_file, scope->call_line);

		call->tally.most = max_u64(call->tally.most, copy->calls);
		offer_first_line(covered, call);
	}
}

static void add_function(struct image_coverage *covered, const struct copy *copy,
			 const struct table *calls)
{
	const struct lines_scope *scope = copy->scope;
	const struct function_calls *called = table_find(calls, &copy->key.entry);
	struct names *names = &covered->coverage->names;

	if (!scope->name || !scope->file || !scope->line)
		return;
	const char *name = lines_scope_name(copy->function, scope);
	struct covered_key key = key_for(covered, COVERED_FUNCTION, scope->file, scope->line);
	size_t length = name == scope->name ? strlen(name) : strcspn(name, ".");
	uint64_t count = scope->id ? copy->calls : called ? called->count : 0;

	key.name = names_text(names, names_intern_span(names, name, length));
	/* A function that began before the trace did was still called. */
	add_count(covered, &key, max_u64(count, copy->calls != 0));
}

uint64_t coverage_add(struct coverage *coverage, const struct profile_image *image)
{
	struct image_coverage covered = {
		.coverage = coverage,
		.counts = counts_of_image(image),
		.copies = TABLE_OF(struct copy),
		.lines = TABLE_OF(struct copy_line),
		.branch_lines = TABLE_OF(struct branch_line),
	};
	struct table calls = counts_calls(&covered.counts, image);
	size_t count;
	const struct lines_function *functions = lines_functions(image->lines, &count);

	for (size_t i = 0; i < count; i++)
		cover_function(&covered, &functions[i]);
	infer_inlined_calls(&covered);
	TABLE_EACH (struct copy_line, line, &covered.lines) {
		struct covered_key key =
			key_for(&covered, COVERED_LINE, line->key.file, line->key.line);

		add_count(&covered, &key, line_count(&covered, line));
	}
	TABLE_EACH (struct copy, copy, &covered.copies)
		add_function(&covered, copy, &calls);
	table_free(&calls);
	table_free(&covered.copies);
	table_free(&covered.lines);
	table_free(&covered.branch_lines);
	counts_free(&covered.counts);
	return covered.bytes;
}

static int compare_items(const void *a, const void *b)
{
	const struct covered_key *one = a, *other = b;

	if (one->file != other->file)
		return strcmp(one->file, other->file);
	RETURN_IF_ORDERED(COMPARE(one->kind, other->kind));
	RETURN_IF_ORDERED(COMPARE(one->line, other->line));
	return one->name != other->name ? strcmp(one->name, other->name)
					: COMPARE(one->ordinal, other->ordinal);
}

void coverage_sort(struct coverage *coverage)
{
	table_sort(&coverage->items, compare_items);
}
