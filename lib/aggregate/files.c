#include "aggregate/files.h"

#include "aggregate/autofdo/options.h"
#include "aggregate/shortfall.h"
#include "base/number.h"
#include "record/source_lines.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

void files_attach(struct format_job *job, struct output *output)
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

int files_conclude(struct format_job *job, struct output *output, int status, struct error *error)
{
	return conclude(output, detach(job, output, status, error), error);
}

int files_make_folder(const char *path, struct error *error)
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
static int prepare_file(const struct file_set *set, size_t index, const char *name,
			struct output **output, struct error *error)
{
	char *path = must_asprintf("%s/%s%s", set->folder, set->prefix, name);
	bool *chosen = must_calloc(set->job->profile->images.count, sizeof *chosen);
	struct format_job job = *set->job;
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

		files_attach(&job, *output);
		refused = set->job->format->write(&job, error);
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

/* With --min-attributed, a binary that has debug information may not go without its file. */
static bool is_required(const struct format_job *job, const struct profile_image *image)
{
	const struct lines_debug *debug = lines_debug(image->lines);

	return job->binary || (job->source->min_attributed > 0 && debug && debug->units);
}

/* Most recordings have system libraries without symbols or DWARF. Unless --binary asked for them,
 * they do not keep the others from being written. */
static int prepare_files(const struct file_set *set, char **names, struct output **outputs,
			 struct error *error)
{
	const uint64_t *weights = set->choice->weights;
	const struct profile_image *heaviest = NULL;
	size_t refused = 0;
	uint64_t left_out = 0;
	char *why;
	int status;
	struct error refusal;

	for (size_t i = 0; i < set->job->image_count; i++) {
		const struct profile_image *image = set->job->images[i];

		if (prepare_file(set, i, names[i], &outputs[i], error) ||
		    (!outputs[i] && is_required(set->job, image)))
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
	if (refused == set->job->image_count && !set->may_be_empty)
		return error_set(error, "%s", refusal.message);
	why = must_asprintf("no file for %zu of %zu binaries. For the one that ran most: %s",
			    refused, set->job->image_count, refusal.message);
	status = shortfall_leave_out(
		set->job, left_out, set->job->view->event ? "samples" : "instructions", why, error);
	free(why);
	return status;
}

int files_write_each_binary(const struct file_set *set, struct error *error)
{
	struct output **outputs;
	char **names;
	int status;

	if (files_make_folder(set->folder, error))
		return -1;
	outputs = (struct output **)must_calloc(set->job->image_count, sizeof *outputs);
	names = choice_file_names(set->choice, set->job->format->extension);
	status = prepare_files(set, names, outputs, error);
	for (size_t i = set->job->image_count; i--;) {
		if (outputs[i])
			status = conclude(outputs[i], status, error);
		free(names[i]);
	}
	free((void *)names);
	free((void *)outputs);
	return status;
}
