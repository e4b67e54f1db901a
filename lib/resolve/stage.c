#include "resolve/stage.h"

#include "image/symbol/lists.h"
#include "maps/selected.h"
#include "resolve/chains.h"
#include "resolve/offsets.h"

/* Streams that look for binaries in the same places share a symbol cache. */
struct resolve_run {
	const struct resolve_options *options;
	struct symbol_table *kallsyms;
	struct names texts;
	struct image_options search;
	struct symbol_cache *cache;
};

struct resolve_stage {
	struct resolve_run *run;
	struct stream *stream;
	const char *arch, *release;
	bool from_perfetto;
	bool bad_begin;
	struct error begin_error;
	struct image_options search;
	struct selection selection;

	/* Made once the search records, which come first, have been read. */
	struct maps *maps;
	struct code_records *code;
	struct offsets offsets;
	struct chains chains;
};

struct cli_group resolve_cli(struct resolve_options *options)
{
	static const struct cli_option table[] = {
		CLI_OPTION(struct resolve_options, kallsyms, CLI_TEXT, "kallsyms", "FILE",
			   "kernel symbols, as in /proc/kallsyms"),
		CLI_OPTION(struct resolve_options, lines, CLI_FLAG, "lines", NULL,
			   "write the source lines of the code that ran"),
		CLI_OPTION(struct resolve_options, disassemble, CLI_FLAG, "disassemble", NULL,
			   "write the instructions of the functions that ran; implies --lines"),
		CLI_OPTION(struct resolve_options, sparse_lines, CLI_FLAG, "sparse-lines", NULL,
			   "like --lines, but of a large program only the functions that ran"),
		CLI_OPTION(struct resolve_options, all_lines, CLI_FLAG, "all-lines", NULL,
			   "write those of the code that did not run too, for coverage"),
		CLI_OPTION(struct resolve_options, number_frames, CLI_FLAG, "number-frames", NULL,
			   "spell each frame of the samples once, and then give its id"),
		{0},
	};

	return (struct cli_group){table, options};
}

static enum lines_wanted lines_wanted(const struct resolve_options *options)
{
	if (options->all_lines)
		return ALL_LINES;
	if (options->sparse_lines)
		return SPARSE_LINES;
	return options->lines || options->disassemble ? LINES_THAT_RAN : NO_LINES;
}

static void close_cache(struct resolve_run *run, bool succeeded)
{
	if (run->cache && succeeded)
		symbol_cache_remark_missing(run->cache, run->kallsyms);
	symbol_cache_free(run->cache);
	VEC_FREE(&run->search.symfs);
}

static struct symbol_cache *cache_for(struct resolve_run *run, const struct image_options *search)
{
	if (run->cache && image_options_equal(&run->search, search)) {
		symbol_cache_restart(run->cache);
		return run->cache;
	}
	close_cache(run, true);
	run->search = (struct image_options){.any_machine = true};
	image_options_add(&run->search, search, &run->texts);
	return run->cache = symbol_cache_new(&run->search);
}

static void *open_stage(const void *context, struct stream *stream, const struct record *begin)
{
	struct resolve_run *run = *(struct resolve_run *const *)context;
	struct resolve_stage *stage = must_calloc(1, sizeof *stage);

	stage->run = run;
	stage->stream = stream;
	stage->arch = names_share(&run->texts, field_text_or(begin, "arch", NULL));
	stage->release = names_share(&run->texts, field_text_or(begin, "release", NULL));
	stage->from_perfetto = strcmp(field_text_or(begin, "format", ""), "perfetto") == 0;
	stage->bad_begin = record_check(begin, &stage->begin_error);
	image_options_add(&stage->search, &run->options->images, &run->texts);
	return stage;
}

static void start_window(struct resolve_stage *stage)
{
	stage->code = code_records_new(stage->run->cache, maps_symbols(stage->maps),
				       stage->run->options->disassemble);
	stage->offsets.sources.code = stage->code;
	stage->chains = (struct chains){stage->run->cache,
					stage->maps,
					stage->stream,
					.from_perfetto = stage->from_perfetto,
					.numbers_frames = stage->run->options->number_frames,
					.code = stage->code};
	chains_start(&stage->chains);
}

static int start_resolving(struct resolve_stage *stage, struct error *error)
{
	struct symbol_cache *cache;

	if (stage->bad_begin)
		return error_set(error, "%s", stage->begin_error.message);
	cache = cache_for(stage->run, &stage->search);
	images_expect_machine(symbol_cache_images(cache), stage->arch);
	images_expect_kernel(symbol_cache_images(cache), stage->arch, stage->release);
	stage->maps = maps_new(symbol_cache_images(cache));
	symbols_use_kallsyms(maps_symbols(stage->maps), stage->run->kallsyms);
	stage->offsets.sources = (struct place_sources){cache, stage->maps, stage->stream->out,
							lines_wanted(stage->run->options), NULL};
	start_window(stage);
	return 0;
}

static int take_record(void *state, struct record *record, struct error *error)
{
	struct resolve_stage *stage = state;

	if (!stage->maps && record->type != RECORD_SEARCH && start_resolving(stage, error))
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
	case RECORD_ELEMENT:
		return offsets_element(&stage->offsets, record, error);
	case RECORD_IMAGE:
		return offsets_image(&stage->offsets, record, error);
	case RECORD_SAMPLE:
		return maps_keep_sample(stage->maps, &stage->selection, record)
			       ? chains_resolve(&stage->chains, record, error)
			       : record_check(record, error);
	case RECORD_SELECT:
		writer_pass(stage->stream->out, record);
		return selection_read(record, &stage->selection, error);
	default:
		if (record->type == RECORD_SEARCH
			    ? image_options_read(&stage->search, record, &stage->run->texts, error)
			    : maps_apply(stage->maps, record, error))
			return -1;
		writer_pass(stage->stream->out, record);
		return 0;
	}
}

static void scan_records(void *state, struct reader *reader)
{
	struct resolve_stage *stage = state;

	if (stage->maps)
		offsets_scan(&stage->offsets, reader);
}

static int finish_stage(void *state, struct error *error)
{
	struct resolve_stage *stage = state;

	if (!stage->maps && start_resolving(stage, error))
		return -1;
	chains_finish(&stage->chains);
	maps_write_assumptions(stage->maps, stage->stream);
	return 0;
}

static int take_round(void *state, const struct round *round, struct error *error)
{
	struct resolve_stage *stage = state;

	(void)error;
	if (stage->maps)
		maps_forget(stage->maps, round->next_start_time);
	return 0;
}

/* Each window is told again what a stream is told once. */
static int end_window(void *state, struct error *error)
{
	struct resolve_stage *stage = state;

	if (finish_stage(stage, error))
		return -1;
	offsets_free(&stage->offsets);
	chains_free(&stage->chains);
	code_records_free(stage->code);
	maps_forget_images(stage->maps, symbol_cache_release_unused, stage->run->cache);
	symbol_cache_restart(stage->run->cache);
	start_window(stage);
	return 0;
}

static void close_stage(void *state)
{
	struct resolve_stage *stage = state;

	chains_free(&stage->chains);
	offsets_free(&stage->offsets);
	code_records_free(stage->code);
	maps_free(stage->maps);
	selection_free(&stage->selection);
	VEC_FREE(&stage->search.symfs);
	free(stage);
}

int resolve_streams(const struct resolve_options *options, int in, int out, struct error *error)
{
	static const struct filter stage = {
		.open = open_stage,
		.record = take_record,
		.finish = finish_stage,
		.round = take_round,
		.window = end_window,
		.close = close_stage,
		.scan = scan_records,
	};
	struct resolve_run run = {.options = options}, *shared = &run;
	int status;

	if (options->kallsyms &&
	    !(run.kallsyms = symbol_list_read_kallsyms(options->kallsyms, error)))
		return -1;
	status = stream_filter(&stage, (const void *)&shared, options->framing, in, out, error);
	close_cache(&run, !status);
	names_free(&run.texts);
	symbol_table_free(run.kallsyms);
	return status;
}
