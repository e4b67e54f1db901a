#include "resolve/resolve.h"

#include "resolve/chains.h"
#include "resolve/offsets.h"
#include "symbol/lists.h"

struct run {
	const struct resolve_options *options;
	struct library *library;
	struct symbol_table *kallsyms;
};

struct stage {
	struct writer *out;
	struct space *space;
	struct offsets offsets;
	struct chains chains;
	bool bad_begin;
	struct error begin_error;
};

struct cli_group resolve_cli(struct resolve_options *options)
{
	static const struct cli_option table[] = {
		CLI_OPTION(struct resolve_options, kallsyms, CLI_TEXT, "kallsyms", "FILE",
			   "kernel symbols, as in /proc/kallsyms"),
		CLI_OPTION(struct resolve_options, lines, CLI_FLAG, "lines", NULL,
			   "write the source lines of the code that ran"),
		CLI_OPTION(struct resolve_options, all_lines, CLI_FLAG, "all-lines", NULL,
			   "write those of the code that did not run too, for coverage"),
		{0},
	};

	return (struct cli_group){table, options};
}

static enum lines_wanted lines_wanted(const struct resolve_options *options)
{
	if (options->all_lines)
		return ALL_LINES;
	return options->lines ? LINES_THAT_RAN : NO_LINES;
}

static void *open_stage(const void *context, struct stream *stream, const struct record *begin)
{
	const struct run *run = context;
	struct stage *stage = must_calloc(1, sizeof *stage);
	struct record first = *begin;

	library_restart(run->library);
	stage->out = stream->out;
	stage->space = space_new(library_images(run->library));
	symbols_use_kallsyms(space_symbols(stage->space), run->kallsyms);
	offsets_init(&stage->offsets,
		     &(struct place_sources){run->library, stage->space, stream->out,
					     lines_wanted(run->options)});
	chains_init(&stage->chains, run->library, stage->space, stream, begin);
	stage->bad_begin = space_apply(stage->space, &first, &stage->begin_error);
	return stage;
}

static int check_begin(const struct stage *stage, struct error *error)
{
	return stage->bad_begin ? error_set(error, "%s", stage->begin_error.message) : 0;
}

static int take_record(void *state, struct record *record, struct error *error)
{
	struct stage *stage = state;

	if (check_begin(stage, error))
		return -1;
	switch (record->type) {
	case RECORD_RANGE:
		return offsets_range(&stage->offsets, record, error);
	case RECORD_BRANCH:
		return offsets_branch(&stage->offsets, record, error);
	case RECORD_STACK:
		return offsets_stack(&stage->offsets, record, error);
	case RECORD_CALL:
		return offsets_call(&stage->offsets, record, error);
	case RECORD_IMAGE:
		return offsets_image(&stage->offsets, record, error);
	case RECORD_SAMPLE:
		return chains_resolve(&stage->chains, record, error);
	default:
		if (space_apply(stage->space, record, error))
			return -1;
		writer_pass(stage->out, record);
		return 0;
	}
}

static void scan_records(void *state, struct reader *reader)
{
	offsets_scan(&((struct stage *)state)->offsets, reader);
}

static int finish_stage(void *state, struct error *error)
{
	struct stage *stage = state;

	chains_add_totals(&stage->chains);
	return check_begin(stage, error);
}

static void close_stage(void *state)
{
	struct stage *stage = state;

	offsets_free(&stage->offsets);
	space_free(stage->space);
	free(stage);
}

static struct symbol_table *read_kallsyms(const char *path, struct error *error)
{
	struct symbol_table *table = symbol_list_read(LIST_KALLSYMS, path, error);

	if (!table || symbol_table_count(table))
		return table;
	symbol_table_free(table);
	error_set(error,
		  "%s has no line \"ADDRESS T NAME\" in ASCII with an address other than 0; "
		  "copy /proc/kallsyms as root",
		  path);
	return NULL;
}

int resolve_streams(const struct resolve_options *options, int in, int out, struct error *error)
{
	static const struct filter stage = {
		.open = open_stage,
		.record = take_record,
		.finish = finish_stage,
		.close = close_stage,
		.scan = scan_records,
	};
	struct image_options images = options->images;
	struct run run = {.options = options};
	int status;

	if (options->kallsyms && !(run.kallsyms = read_kallsyms(options->kallsyms, error)))
		return error_prefix(error, "--kallsyms");
	images.any_machine = true;
	run.library = library_new(&images);
	status = stream_filter(&stage, &run, options->framing, in, out, error);
	if (!status)
		library_remark_missing(run.library);
	library_free(run.library);
	symbol_table_free(run.kallsyms);
	return status;
}
