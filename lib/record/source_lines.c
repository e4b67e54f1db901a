#include "record/source_lines.h"

#include "base/number.h"
#include "base/search.h"

struct known_start {
	uint64_t key;
	size_t index; /* in `functions`, while `starts` is current */
};

struct lines {
	struct names names;
	VEC(struct lines_function) functions;
	struct table starts;
	bool unsorted, has_debug;
	struct lines_debug debug;
	struct code_maps code_maps;
};

struct lines *lines_new(void)
{
	struct lines *lines = must_calloc(1, sizeof *lines);

	lines->starts = TABLE_OF(struct known_start);
	lines->code_maps = code_maps_empty();
	return lines;
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	VEC_EACH (function, &lines->functions)
		lines_function_free(function);
	VEC_FREE(&lines->functions);
	table_free(&lines->starts);
	names_free(&lines->names);
	code_maps_free(&lines->code_maps);
	free(lines);
}

struct names *lines_names(struct lines *lines)
{
	return &lines->names;
}

/* Two records for one place differ if, say, one machine lacked the .dwo files. The longer one
 * says more, and comparing their spelling makes the choice independent of order. */
static bool says_more(const struct lines_function *one, const struct lines_function *other)
{
	struct writer *both = writer_new(-1);

	lines_function_write(one, 0, both);
	size_t length = both->at - both->start;
	lines_function_write(other, 0, both);
	size_t other_length = both->at - both->start - length;
	bool more = length != other_length ? length > other_length
					   : memcmp(both->start, both->start + length, length) > 0;

	writer_free(both);
	return more;
}

void lines_add_function(struct lines *lines, struct lines_function *function)
{
	bool added;
	struct known_start *known = table_add(&lines->starts, &function->start, &added);

	if (added) {
		known->index = lines->functions.count;
		VEC_PUSH(&lines->functions, *function);
		lines->unsorted = true;
	} else if (says_more(function, &lines->functions.items[known->index])) {
		lines_function_free(&lines->functions.items[known->index]);
		lines->functions.items[known->index] = *function;
	} else {
		lines_function_free(function);
	}
	*function = (struct lines_function){0};
}

static int add_debug(struct lines *lines, const struct record *record, struct error *error)
{
	struct lines_debug *debug = &lines->debug;
	uint64_t units = field_number(record, "units");
	uint64_t size = field_number_or(record, "instruction_size", 1);
	const char *problem = field_text_or(record, "problem", NULL);

	if (units > UINT32_MAX)
		record_reject(record, "units", "below 2^32");
	if (size < 1 || size > 4)
		record_reject(record, "instruction_size", "from 1 to 4");
	debug->units = max_u64(debug->units, units);
	debug->instruction_size = max_u64(debug->instruction_size, size);
	debug->flow_sensitive |= field_flag(record, "flow_sensitive");
	debug->pseudo_probes |= field_flag(record, "pseudo_probes");
	debug->sparse |= field_flag(record, "sparse");
	debug->whole |= field_flag(record, "whole");
	if (debug->units)
		debug->problem = NULL;
	else if (problem && (!debug->problem || strcmp(problem, debug->problem) > 0))
		debug->problem = names_share(&lines->names, problem);
	lines->has_debug = true;
	return record_check(record, error);
}

int lines_add(struct lines *lines, const struct record *record, struct error *error)
{
	struct lines_function function;

	if (record->type == RECORD_DEBUG)
		return add_debug(lines, record, error);
	if (record->type != RECORD_FUNCTION)
		return code_maps_add(&lines->code_maps, record, error);
	if (lines_function_read(record, &lines->names, &function, error)) {
		lines_function_free(&function);
		return -1;
	}
	lines_add_function(lines, &function);
	return 0;
}

void lines_debug_write(const struct lines_debug *debug, uint64_t image, struct writer *writer)
{
	writer_begin(writer, "debug");
	write_number(writer, "image", image);
	write_number(writer, "units", debug->units);
	write_number(writer, "instruction_size", debug->instruction_size);
	write_flag(writer, "flow_sensitive", debug->flow_sensitive);
	write_flag(writer, "pseudo_probes", debug->pseudo_probes);
	write_flag(writer, "sparse", debug->sparse);
	write_flag(writer, "whole", debug->whole);
	write_text(writer, "problem", debug->problem);
	writer_end(writer);
}

void lines_frame_write(struct writer *writer, const char *symbol, const char *file, uint32_t line,
		       uint32_t start_line)
{
	write_text(writer, "symbol", symbol);
	write_text(writer, "file", file);
	write_nonzero(writer, "line", line);
	write_nonzero(writer, "start_line", start_line);
}

const struct lines_debug *lines_debug(const struct lines *lines)
{
	return lines && lines->has_debug ? &lines->debug : NULL;
}

DEFINE_ORDER(compare_start, struct lines_function, start)

static void sort_functions(struct lines *lines)
{
	if (!lines->unsorted)
		return;
	VEC_SORT(&lines->functions, compare_start);
	VEC_EACH (function, &lines->functions) {
		struct known_start *known = table_find(&lines->starts, &function->start);

		known->index = function - lines->functions.items;
	}
	lines->unsorted = false;
}

const struct lines_function *lines_functions(struct lines *lines, size_t *count)
{
	*count = 0;
	if (!lines)
		return NULL;
	sort_functions(lines);
	*count = lines->functions.count;
	return lines->functions.items;
}

static bool same_frames(const struct lines_row *a, const struct lines_row *b)
{
	return a->scope == b->scope && a->file == b->file && a->line == b->line &&
	       a->discriminator == b->discriminator;
}

static void join_rows(struct lines_function *function)
{
	struct lines_row *rows = function->rows.items;
	size_t kept = 0;

	VEC_EACH (row, &function->rows) {
		if (kept && same_frames(&rows[kept - 1], row) &&
		    rows[kept - 1].at + rows[kept - 1].size == row->at)
			rows[kept - 1].size += row->size;
		else if (row->size)
			rows[kept++] = *row;
	}
	function->rows.count = kept;
}

/* A copy, since shrinking in place would leave holes that are too small to use. */
#define VEC_TRIM(vec)                                                                              \
	do {                                                                                       \
		void *exact = must_memdup((vec)->items, (vec)->count * sizeof *(vec)->items);      \
		free((vec)->items);                                                                \
		(vec)->items = exact;                                                              \
		(vec)->capacity = (vec)->count;                                                    \
	} while (0)

void lines_keep_only_frames(struct lines *lines)
{
	VEC_EACH (function, &lines->functions) {
		join_rows(function);
		VEC_TRIM(&function->rows);
		VEC_TRIM(&function->scopes);
		VEC_FREE(&function->conditionals);
	}
	VEC_TRIM(&lines->functions);
}

void lines_write(struct lines *lines, uint64_t image, struct writer *writer)
{
	if (lines->has_debug)
		lines_debug_write(&lines->debug, image, writer);
	sort_functions(lines);
	VEC_EACH (function, &lines->functions)
		lines_function_write(function, image, writer);
	code_maps_write(&lines->code_maps, image, writer);
}

const struct code_maps *lines_code_maps(struct lines *lines)
{
	code_maps_sort(&lines->code_maps);
	return &lines->code_maps;
}

static size_t function_after(struct lines *lines, uint64_t offset)
{
	size_t after;

	sort_functions(lines);
	VEC_PARTITION(after, function, &lines->functions, function->start <= offset);
	return after;
}

const struct lines_function *lines_function_at(struct lines *lines, uint64_t offset)
{
	if (!lines)
		return NULL;
	size_t after = function_after(lines, offset);
	const struct lines_function *functions = lines->functions.items;
	uint64_t end = after ? functions[after - 1].start + functions[after - 1].size : 0;

	if (offset < end)
		return &functions[after - 1];
	/* A function's first instructions may have no line. */
	if (after < lines->functions.count && functions[after].scopes.items[0].name &&
	    functions[after].entry >= end && functions[after].entry <= offset)
		return &functions[after];
	return NULL;
}

size_t lines_frames(struct lines *lines, uint64_t offset, struct lines_frame *frames, size_t max)
{
	const struct lines_function *function = lines_function_at(lines, offset);
	const struct lines_row *row = function ? lines_function_row(function, offset) : NULL;

	if (!row)
		return 0;
	struct lines_frame frame = {
		.file = row->file, .line = row->line, .discriminator = row->discriminator};
	const struct lines_scope *scope = &function->scopes.items[row->scope];
	size_t count = 0;

	while (count < max) {
		frame.name = scope->name;
		frame.decl_line = scope->line;
		frames[count++] = frame;
		if (scope == function->scopes.items)
			break;
		frame = (struct lines_frame){.file = scope->call_file,
					     .line = scope->call_line,
					     .discriminator = scope->call_discriminator};
		scope = &function->scopes.items[scope->parent];
	}
	return count;
}

uint64_t lines_run_end(struct lines *lines, uint64_t offset)
{
	if (!lines)
		return UINT64_MAX;
	const struct lines_function *function = lines_function_at(lines, offset);
	size_t after = function_after(lines, offset);
	uint64_t end =
		after < lines->functions.count ? lines->functions.items[after].start : UINT64_MAX;

	if (!function)
		return end;
	const struct lines_row *row = lines_function_row(function, offset);

	if (row)
		return min_u64(end, function->start + row->at + row->size);
	after = lines_function_row_after(function, offset);
	if (after < function->rows.count)
		return min_u64(end, function->start + function->rows.items[after].at);
	return end;
}
