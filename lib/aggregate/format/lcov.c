/* lcov's tracefile. */
#include "aggregate/format/source_formats.h"

#include "aggregate/autofdo/check.h"
#include "aggregate/autofdo/coverage.h"
#include "aggregate/autofdo/source_versions.h"
#include "aggregate/shortfall.h"
#include "record/source_lines.h"

#include <inttypes.h>

struct namesakes {
	const char *key;
	size_t count;
};

/* The format has no quoting; a comma would end a function's name. */
static void write_printable(FILE *file, const char *text, bool is_name)
{
	struct buffer printable = {0};

	buffer_append_printable(&printable, text);
	for (size_t i = 0; is_name && i < printable.size; i++)
		if (printable.bytes[i] == ',')
			printable.bytes[i] = ';';
	fputs(buffer_text(&printable), file);
	buffer_free(&printable);
}

/* lcov knows a function by its name alone, and GCC calls every inlined lambda "operator()". */
static void write_name(FILE *file, const struct covered *function, const struct table *names)
{
	const struct namesakes *namesakes = table_find(names, (const void *)&function->key.name);

	write_printable(file, function->key.name, true);
	if (namesakes->count > 1)
		fprintf(file, "@%" PRIu32, function->key.line);
	fputc('\n', file);
}

static void write_functions(FILE *file, const struct covered *items, size_t count)
{
	struct table names = TABLE_OF(struct namesakes);
	size_t hit = 0;

	for (size_t i = 0; i < count; i++) {
		struct namesakes *namesakes =
			table_add(&names, (const void *)&items[i].key.name, NULL);

		namesakes->count++;
	}
	for (size_t i = 0; i < count; i++) {
		fprintf(file, "FN:%" PRIu32 ",", items[i].key.line);
		write_name(file, &items[i], &names);
	}
	for (size_t i = 0; i < count; i++) {
		fprintf(file, "FNDA:%" PRIu64 ",", items[i].count);
		write_name(file, &items[i], &names);
		hit += items[i].count != 0;
	}
	fprintf(file, "FNF:%zu\nFNH:%zu\n", count, hit);
	table_free(&names);
}

static void write_branches(FILE *file, const struct covered *items, size_t count)
{
	size_t hit = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t ways[] = {items[i].count - items[i].taken, items[i].taken};

		for (size_t way = 0; way < COUNT_OF(ways); way++) {
			fprintf(file, "BRDA:%" PRIu32 ",0,%" PRIu64 ",", items[i].key.line,
				2 * items[i].key.ordinal + way);
			if (items[i].count)
				fprintf(file, "%" PRIu64 "\n", ways[way]);
			else
				fputs("-\n", file);
			hit += ways[way] != 0;
		}
	}
	fprintf(file, "BRF:%zu\nBRH:%zu\n", 2 * count, hit);
}

static void write_lines(FILE *file, const struct covered *items, size_t count)
{
	size_t hit = 0;

	for (size_t i = 0; i < count; i++) {
		fprintf(file, "DA:%" PRIu32 ",%" PRIu64 "\n", items[i].key.line, items[i].count);
		hit += items[i].count != 0;
	}
	fprintf(file, "LF:%zu\nLH:%zu\n", count, hit);
}

static void write_files(FILE *file, const struct covered *items, size_t count)
{
	static void (*const writers[])(FILE *, const struct covered *, size_t) = {
		[COVERED_FUNCTION] = write_functions,
		[COVERED_BRANCH] = write_branches,
		[COVERED_LINE] = write_lines,
	};

	for (size_t next = 0; next < count;) {
		const char *path = items[next].key.file;

		fputs("TN:\nSF:", file);
		write_printable(file, path, false);
		fputc('\n', file);
		for (uint32_t kind = 0; kind < COUNT_OF(writers); kind++) {
			size_t first = next;

			while (next < count && items[next].key.file == path &&
			       items[next].key.kind == kind)
				next++;
			writers[kind](file, items + first, next - first);
		}
		fputs("end_of_record\n", file);
	}
}

static int check_units(const struct profile_image *image, struct error *error)
{
	struct table described = TABLE_OF(struct unit_number);
	size_t units = lines_debug(image->lines)->units;
	size_t count;
	const struct lines_function *functions = lines_functions(image->lines, &count);

	if (lines_debug(image->lines)->sparse && !lines_debug(image->lines)->whole)
		return error_set(
			error,
			"the coverage of %s would be overstated, as lines came only for the "
			"functions that ran: give va-resolve --all-lines",
			image->path);
	for (size_t i = 0; i < count; i++)
		table_add(&described, &functions[i].unit, NULL);
	count = described.count;
	table_free(&described);
	if (count >= units)
		return 0;
	return error_set(error,
			 "the coverage of %s would be overstated, as no lines came for the %zu of "
			 "its %zu compilation units that never ran: give va-resolve --all-lines",
			 image->path, units - count, units);
}

/* Libraries without debug information are to be expected, as long as one binary has some. */
static int check_images(const struct format_job *job, struct error *error)
{
	const struct profile_image *heaviest = NULL;
	bool any_lines = false;

	for (size_t i = 0; i < job->image_count; i++) {
		const struct profile_image *image = job->images[i];

		if (!check_lines(image, error)) {
			if (check_units(image, error))
				return -1;
			any_lines = true;
		} else if (!heaviest || image->ranges.count > heaviest->ranges.count) {
			heaviest = image;
		}
	}
	return heaviest && !any_lines ? check_lines(heaviest, error) : 0;
}

static int write_lcov(const struct format_job *job, struct error *error)
{
	struct coverage coverage;
	struct error problem;

	if (check_images(job, error) || source_versions_check(job, error))
		return -1;
	coverage_init(&coverage, job->source);
	for (size_t i = 0; i < job->image_count; i++) {
		const struct profile_image *image = job->images[i];

		if (check_lines(image, &problem)
			    ? shortfall_leave_out(job, profile_image_weight(image), "instructions",
						  problem.message, error)
			    : check_share(job, image, coverage_add(&coverage, image), error)) {
			coverage_free(&coverage);
			return -1;
		}
	}
	bool empty = job->image_count && !coverage.items.count;

	coverage_sort(&coverage);
	write_files(job->file, coverage.items.entries, coverage.items.count);
	coverage_free(&coverage);
	return empty ? error_set(error, "the debug information has no line table: build with -g")
		     : 0;
}

const struct format lcov_format = {
	.name = "lcov",
	.extension = "info",
	.summary = "line, function and branch coverage; needs va-resolve --all-lines",
	.keeps = KEEP_COUNTS | KEEP_LINES,
	.needs = {.resolve = "--all-lines"},
	.binaries = FORMAT_ANY_BINARIES,
	.proves_absence = true,
	.write = write_lcov,
};
