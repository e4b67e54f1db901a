#include "aggregate/stage.h"

#include "aggregate/explain.h"
#include "aggregate/files.h"
#include "aggregate/format/events.h"
#include "aggregate/profile/context_counts.h"
#include "aggregate/profile/inputs.h"
#include "aggregate/sampled.h"
#include "aggregate/shortfall.h"

#include <inttypes.h>
#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[2J"

enum { NANOSECONDS = 1000000000 };

struct aggregate_stage {
	const struct aggregate_options *options;
	const struct format *format;
	struct view_options view;
	struct loader loader;
	struct choice choice;
	struct format_job job;
	uint64_t windows_written;
};

/* A format for people shows one event; a partial profile keeps them all. */
static bool shows_one_event(const struct format *format)
{
	return (format->keeps & KEEP_SAMPLES) && !format->partial && !format->streamer;
}

static void start_profile(struct aggregate_stage *run)
{
	struct profile *profile = profile_new(
		run->format->keeps | (run->options->view.per_thread ? KEEP_SAMPLED_THREADS : 0));

	if ((profile->keeps & KEEP_HOT_PATHS) && run->options->source.context_ppm)
		profile->context_counts = context_counts_new(run->options->source.context_ppm);
	run->job.profile = run->loader.profile = profile;
	run->view = run->options->view;
}

static void free_profile(struct aggregate_stage *run)
{
	choice_free(&run->choice);
	run->choice = (struct choice){0};
	profile_free(run->loader.profile);
}

static int complete_profile(struct aggregate_stage *run, struct error *error)
{
	struct profile *profile = run->loader.profile;

	profile_finish(profile);
	explain_unknown_records(profile);
	if (!shows_one_event(run->format))
		run->view.event = NULL;
	else if (event_choose(&run->job, &run->view.event, error))
		return -1;
	if (run->view.event)
		sampled_note_event(profile, run->view.event);
	choice_make(&run->choice, profile, run->view.event, run->job.binary);
	run->job.images = run->choice.images.items;
	run->job.image_count = run->choice.images.count;
	run->job.chosen = run->choice.chosen;
	return 0;
}

static int check_result(const struct aggregate_stage *run, bool empty, struct error *error)
{
	if (empty && !run->options->allow_empty)
		return explain_empty(run->format, &run->choice, run->options->binary.text, error);
	return shortfall_report(&run->job, error);
}

static bool have_one_name(const struct format_job *job)
{
	for (size_t i = 1; i < job->image_count; i++)
		if (strcmp(text_base_name(job->images[0]->path),
			   text_base_name(job->images[i]->path)))
			return false;
	return true;
}

static int check_one_binary(const struct aggregate_stage *run, struct error *error)
{
	bool can_merge = run->format->binaries == FORMAT_ONE_PROGRAM;
	bool refused = can_merge || run->format->binaries == FORMAT_ONE_BINARY;
	struct buffer list = {0};
	int status = 0;

	if (run->job.image_count < 2 || run->format->binaries == FORMAT_ANY_BINARIES ||
	    (can_merge && run->options->source.merge_builds))
		return 0;
	choice_list(&run->choice, true, refused ? LISTED_IN_ERROR : LISTED_IN_WARNING, &list);
	if (refused)
		status = error_set(
			error,
			"--format %s holds one binary, but %zu ran. Give --output-dir DIR "
			"for a file each, %sor choose one:%s",
			run->format->name, run->job.image_count,
			can_merge && have_one_name(&run->job) ? "--merge-builds to add them up, "
							      : "",
			buffer_text(&list));
	else
		remark("warning: the profile holds %zu binaries, but create_llvm_prof reads only "
		       "the first. Give --output-dir DIR for a file each, or choose one:%s",
		       run->job.image_count, buffer_text(&list));
	buffer_free(&list);
	return status;
}

static bool is_empty(const struct aggregate_stage *run)
{
	return !run->job.image_count && (run->job.restricted || !run->choice.outside);
}

static bool is_windowed(const struct aggregate_stage *run)
{
	return run->loader.end_window && run->loader.has_window;
}

static void flush_output(void *self)
{
	const struct aggregate_stage *run = self;

	writer_flush(run->job.out);
	fflush(run->job.file);
}

static int write_window_file(struct aggregate_stage *run, const char *start, struct error *error)
{
	char *path =
		must_asprintf("%s/%s.%s", run->options->output_dir, start, run->format->extension);
	struct output *output = NULL;

	if (!run->windows_written && access(path, F_OK) == 0)
		remark("warning: %s has windows of this recording already; any that are not "
		       "replaced would count twice",
		       run->options->output_dir);
	if (!files_make_folder(run->options->output_dir, error))
		output = output_open_replacing(path, error);
	free(path);
	if (!output)
		return -1;
	files_attach(&run->job, output);
	return files_conclude(&run->job, output, run->format->write(&run->job, error), error);
}

/* The name of a window is its start, at a width that sorts. */
static int write_window_files(struct aggregate_stage *run, struct error *error)
{
	const uint64_t time = run->loader.window.start_time;
	char start[2 * TEXT_NUMBER_MAX];

	snprintf(start, sizeof start, "%011" PRIu64 ".%09" PRIu64 "%s", time / NANOSECONDS,
		 time % NANOSECONDS, run->format->binaries == FORMAT_ANY_BINARIES ? "" : "-");
	if (run->format->binaries == FORMAT_ANY_BINARIES)
		return write_window_file(run, start, error);
	return files_write_each_binary(
		&(struct file_set){&run->job, &run->choice, run->options->output_dir, start, true},
		error);
}

static int print_window(struct aggregate_stage *run, struct error *error)
{
	const uint64_t time = run->loader.window.start_time;

	if (run->format->repeats == REPEATS_IN_PLACE)
		fprintf(run->job.file,
			"%sFrom %" PRIu64 ".%03" PRIu64 " s on the recording's clock\n\n",
			isatty(STDOUT_FILENO)  ? CLEAR_SCREEN
			: run->windows_written ? "\n"
					       : "",
			time / NANOSECONDS, time % NANOSECONDS / 1000000);
	flush_output(run);
	if (run->format->write(&run->job, error))
		return -1;
	flush_output(run);
	return ferror(run->job.file) ? error_errno(error, "cannot write the output") : 0;
}

/* An empty window is passed over, unless a partial profile has its gaps to carry. Only a run in
 * which all are empty is a failure. */
static int write_window(struct aggregate_stage *run, bool is_last, struct error *error)
{
	const bool is_needed = is_last && !run->windows_written;
	int status;

	run->job.restricted = run->job.binary || run->format->binaries != FORMAT_ANY_BINARIES;
	if (complete_profile(run, error) || check_result(run, is_needed && is_empty(run), error))
		return -1;
	if (is_empty(run) && !is_needed && !(run->format->partial && run->job.profile->gap_count))
		return 0;
	status = (run->options->output_dir ? write_window_files : print_window)(run, error);
	run->windows_written++;
	return status;
}

static int end_window(void *self, struct error *error)
{
	struct aggregate_stage *run = self;
	const int status = write_window(run, false, error);

	free_profile(run);
	start_profile(run);
	return status;
}

static int write_whole(struct aggregate_stage *run, const struct cli_list *inputs,
		       struct error *error)
{
	if (inputs_load(&run->loader, inputs, error))
		return -1;
	if (is_windowed(run))
		return write_window(run, true, error);
	if (complete_profile(run, error) || check_result(run, is_empty(run), error) ||
	    check_one_binary(run, error))
		return -1;
	return run->format->write(&run->job, error);
}

static int write_streamed(struct aggregate_stage *run, const struct cli_list *inputs,
			  struct error *error)
{
	const struct format_streamer *streamer = run->format->streamer;
	struct view_options asked = run->view;
	bool empty;
	int status;

	run->job.view = &asked;
	run->loader.streamer = streamer;
	run->loader.streamer_state = streamer->open(&run->job);
	run->loader.end_round = flush_output;
	status = inputs_load(&run->loader, inputs, error) ? -1 : complete_profile(run, error);
	if (!status)
		status = streamer->finish(run->loader.streamer_state, &empty, error)
				 ? -1
				 : check_result(run, empty, error);
	streamer->close(run->loader.streamer_state);
	run->job.view = NULL;
	return status;
}

/* The output is opened first, so that a wrong name shows before a long input is read. */
static int write_one_file(struct aggregate_stage *run, const struct cli_list *inputs,
			  struct error *error)
{
	struct output *output = output_open(run->options->output, error);
	int status;

	if (!output)
		return -1;
	files_attach(&run->job, output);
	status = (run->format->streamer ? write_streamed : write_whole)(run, inputs, error);
	return files_conclude(&run->job, output, status, error);
}

static int write_to_folder(struct aggregate_stage *run, const struct cli_list *inputs,
			   struct error *error)
{
	if (inputs_load(&run->loader, inputs, error))
		return -1;
	if (is_windowed(run))
		return write_window(run, true, error);
	if (complete_profile(run, error) || check_result(run, !run->job.image_count, error))
		return -1;
	return files_write_each_binary(
		&(struct file_set){&run->job, &run->choice, run->options->output_dir, "", false},
		error);
}

/* Windows stay apart as they come down a pipeline, if there is a place for each. Files are summed.
 */
static bool can_keep_windows(const struct aggregate_options *options, const struct cli_list *inputs)
{
	if (inputs->count > 1 || (inputs->count && strcmp(inputs->items[0], "-") != 0))
		return false;
	return options->output_dir || (!options->output && options->format->repeats);
}

int aggregate_run(const struct aggregate_options *options, const struct cli_list *inputs,
		  struct error *error)
{
	struct aggregate_stage run = {
		.options = options,
		.format = options->format,
		.loader = {.unframed = options->stream.unframed,
			   .self = &run,
			   .end_window = can_keep_windows(options, inputs) ? end_window : NULL},
		.job = {.format = options->format,
			.restricted = options->binary.text || options->output_dir,
			.binary = options->binary.text ? &options->binary.compiled : NULL,
			.allow_empty = options->allow_empty,
			.strict = options->stream.strict,
			.source = &options->source,
			.view = &run.view},
	};
	int status;

	start_profile(&run);
	status = (options->output_dir ? write_to_folder : write_one_file)(&run, inputs, error);
	free_profile(&run);
	return status;
}
