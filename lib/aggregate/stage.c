#include "aggregate/stage.h"

#include "aggregate/explain.h"
#include "aggregate/format/events.h"
#include "aggregate/profile/context_counts.h"
#include "aggregate/profile/inputs.h"
#include "aggregate/sampled.h"
#include "aggregate/shortfall.h"
#include "base/output.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct aggregate_stage {
	const struct aggregate_options *options;
	const struct format *format;
	struct view_options view;
	struct loader loader;
	struct choice choice;
	struct format_job job;
};

static void attach(struct format_job *job, struct output *output)
{
	job->file = output_file(output);
	job->out = writer_new(fileno(job->file));
}

static int detach(struct format_job *job, struct output *output, int status, struct error *error)
{
	if (status)
		job->out->at = job->out->start;
	writer_free(job->out);
	return status ? -1 : output_finish(output, error);
}

static int conclude(struct output *output, int status, struct error *error)
{
	if (!status)
		return output_commit(output, error);
	output_discard(output);
	return -1;
}

/* A format for people shows one event; a partial profile keeps them all. */
static bool shows_one_event(const struct format *format)
{
	return (format->keeps & KEEP_SAMPLES) && !format->partial && !format->streamer;
}

static int read_inputs(struct aggregate_stage *run, const struct cli_list *inputs,
		       struct error *error)
{
	struct profile *profile = run->loader.profile;

	if ((profile->keeps & KEEP_HOT_PATHS) && run->options->source.context_ppm)
		profile->context_counts = context_counts_new(run->options->source.context_ppm);
	if (inputs_load(&run->loader, inputs, error))
		return -1;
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

static int check_one_binary(const struct aggregate_stage *run, struct error *error)
{
	bool refused = run->format->binaries == FORMAT_ONE_BINARY;
	struct buffer list = {0};
	int status = 0;

	if (run->job.image_count < 2 || run->format->binaries == FORMAT_ANY_BINARIES)
		return 0;
	choice_list(&run->choice, true, refused ? LISTED_IN_ERROR : LISTED_IN_WARNING, &list);
	if (refused)
		status = error_set(
			error,
			"--format %s holds one binary, but %zu ran. Give --output-dir DIR "
			"for a file each, or choose one:%s",
			run->format->name, run->job.image_count, buffer_text(&list));
	else
		remark("warning: the profile holds %zu binaries, but create_llvm_prof reads only "
		       "the first. Give --output-dir DIR for a file each, or choose one:%s",
		       run->job.image_count, buffer_text(&list));
	buffer_free(&list);
	return status;
}

static int write_whole(struct aggregate_stage *run, const struct cli_list *inputs,
		       struct error *error)
{
	struct format_job *job = &run->job;

	if (read_inputs(run, inputs, error) ||
	    check_result(run, !job->image_count && (job->restricted || !run->choice.outside),
			 error) ||
	    check_one_binary(run, error))
		return -1;
	return run->format->write(job, error);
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
	status = read_inputs(run, inputs, error);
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
	attach(&run->job, output);
	status = (run->format->streamer ? write_streamed : write_whole)(run, inputs, error);
	return conclude(output, detach(&run->job, output, status, error), error);
}

/* Like mkdir -p. */
static int make_folder(const char *path, struct error *error)
{
	char *partial = must_strdup(path);
	int status = 0;

	for (char *slash = partial; !status && slash;) {
		if ((slash = strchr(slash + 1, '/')))
			*slash = '\0';
		if (mkdir(partial, 0777) && errno != EEXIST && access(partial, F_OK))
			status = error_errno(error, "cannot make the directory %s", partial);
		if (slash)
			*slash = '/';
	}
	free(partial);
	return status;
}

/* Returns 0 with `*output` NULL, and the error set, if the format refuses this binary. */
static int prepare_file(const struct aggregate_stage *run, size_t index, const char *name,
			struct output **output, struct error *error)
{
	char *path = must_asprintf("%s/%s", run->options->output_dir, name);
	bool *chosen = must_calloc(run->job.profile->images.count, sizeof *chosen);
	struct format_job job = run->job;
	struct stat old;
	int status = -1;

	job.images += index;
	job.image_count = 1;
	job.chosen = chosen;
	chosen[job.images[0]->index] = true;
	if (lstat(path, &old) == 0 && S_ISDIR(old.st_mode)) {
		error_set(error, "cannot write %s: it is a directory", path);
	} else if ((*output = output_open_replacing(path, error))) {
		int refused;

		attach(&job, *output);
		refused = run->format->write(&job, error);
		status = detach(&job, *output, refused, error);
		if (refused) {
			output_discard(*output);
			*output = NULL;
			status = 0;
		}
	}
	free(chosen);
	free(path);
	return status;
}

/* Most recordings have system libraries without symbols or DWARF. Unless --binary asked for them,
 * they do not keep the others from being written. */
static int prepare_files(const struct aggregate_stage *run, char **names, struct output **outputs,
			 struct error *error)
{
	const uint64_t *weights = run->choice.weights;
	const struct profile_image *heaviest = NULL;
	size_t refused = 0;
	uint64_t left_out = 0;
	char *why;
	int status;
	struct error refusal;

	for (size_t i = 0; i < run->job.image_count; i++) {
		const struct profile_image *image = run->job.images[i];

		if (prepare_file(run, i, names[i], &outputs[i], error) ||
		    (!outputs[i] && run->job.binary))
			return -1;
		refused += !outputs[i];
		left_out = add_saturating(left_out, outputs[i] ? 0 : weights[image->index]);
		if (!outputs[i] &&
		    (!heaviest || weights[image->index] > weights[heaviest->index])) {
			heaviest = image;
			refusal = *error;
		}
	}
	if (!heaviest)
		return 0;
	if (refused == run->job.image_count)
		return error_set(error, "%s", refusal.message);
	why = must_asprintf("no file for %zu of %zu binaries. For the one that ran most: %s",
			    refused, run->job.image_count, refusal.message);
	status = shortfall_leave_out(&run->job, left_out,
				     run->view.event ? "samples" : "instructions", why, error);
	free(why);
	return status;
}

/* No file takes its name until all are complete. */
static int write_each_binary(struct aggregate_stage *run, const struct cli_list *inputs,
			     struct error *error)
{
	struct output **outputs;
	char **names;
	int status;

	if (read_inputs(run, inputs, error) || check_result(run, !run->job.image_count, error) ||
	    make_folder(run->options->output_dir, error))
		return -1;
	outputs = (struct output **)must_calloc(run->job.image_count, sizeof *outputs);
	names = choice_file_names(&run->choice, run->format->extension);
	status = prepare_files(run, names, outputs, error);
	for (size_t i = run->job.image_count; i--;) {
		if (outputs[i])
			status = conclude(outputs[i], status, error);
		free(names[i]);
	}
	free((void *)names);
	free((void *)outputs);
	return status;
}

int aggregate_run(const struct aggregate_options *options, const struct cli_list *inputs,
		  struct error *error)
{
	struct profile *profile = profile_new(
		options->format->keeps | (options->view.per_thread ? KEEP_SAMPLED_THREADS : 0));
	struct aggregate_stage run = {
		.options = options,
		.format = options->format,
		.view = options->view,
		.loader = {.profile = profile, .unframed = options->stream.unframed},
		.job = {.format = options->format,
			.profile = profile,
			.restricted = options->binary.text || options->output_dir,
			.binary = options->binary.text ? &options->binary.compiled : NULL,
			.allow_empty = options->allow_empty,
			.strict = options->stream.strict,
			.source = &options->source,
			.view = &run.view},
	};
	int status =
		(options->output_dir ? write_each_binary : write_one_file)(&run, inputs, error);

	choice_free(&run.choice);
	profile_free(profile);
	return status;
}
