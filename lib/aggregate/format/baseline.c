#include "aggregate/format/baseline.h"

#include "aggregate/format/events.h"
#include "aggregate/format/weights.h"
#include "aggregate/profile/inputs.h"
#include "aggregate/shortfall.h"

static int check_like(const struct baseline *baseline, struct error *error)
{
	const struct format_job *job = &baseline->job;
	const uint64_t *weights = job->profile->contents.weights;
	bool has_counts = weights[INPUT_RANGES] || weights[INPUT_STACK_RANGES];

	if (!job->view->event && !has_counts && !weights[INPUT_STACKS])
		return error_set(error, "it has no counts from trace");
	if (job->image_count || (!job->restricted && baseline->choice.outside))
		return 0;
	if (job->view->event)
		return error_set(error, "it has no samples of %s%s", job->view->event,
				 job->restricted ? " in the chosen binaries" : "");
	if (has_counts && !(job->format->keeps & KEEP_COUNTS))
		return error_set(error,
				 "it has no call stacks; make it with --stacks --format ndjson");
	return error_set(error, "nothing in it ran in the chosen binaries");
}

int baseline_open(struct baseline *baseline, const struct format_job *job, struct error *error)
{
	const char *path = job->view->diff;
	struct profile *profile = profile_new(job->profile->keeps);
	struct loader loader = {.profile = profile};

	*baseline = (struct baseline){.job = *job, .profile = profile};
	if (inputs_load(&loader, &(struct cli_list){&path, 1, 1}, error))
		return error_prefix(error, "--diff");
	profile_finish(profile);
	choice_make(&baseline->choice, profile, job->view->event, job->binary);
	baseline->job.profile = profile;
	baseline->job.images = baseline->choice.images.items;
	baseline->job.image_count = baseline->choice.images.count;
	baseline->job.chosen = baseline->choice.chosen;
	if (check_like(baseline, error) || weight_check(&baseline->job, error) ||
	    (job->strict && shortfall_report(&baseline->job, error)))
		return error_prefix(error, "--diff %s", path);
	return 0;
}

void baseline_close(struct baseline *baseline)
{
	choice_free(&baseline->choice);
	profile_free(baseline->profile);
}

uint64_t baseline_scale(const struct baseline *baseline, uint64_t weight, uint64_t before,
			uint64_t after)
{
	return baseline->job.view->normalize && weight ? weight_share(after, weight, before)
						       : weight;
}

void append_percent_change(struct buffer *text, uint64_t before, uint64_t after)
{
	if (before)
		buffer_printf(text, "%+.2f%%",
			      100 * ((double)after - (double)before) / (double)before);
	else
		buffer_append_text(text, "new");
}

void append_change(struct buffer *text, uint64_t before, uint64_t after)
{
	buffer_append_text(text, after < before ? "-" : "+");
	append_grouped(text, after < before ? before - after : after - before);
	buffer_append_text(text, " (");
	append_percent_change(text, before, after);
	buffer_append_text(text, ")");
}

void baseline_append_notes(const struct baseline *baseline, uint64_t before, uint64_t after,
			   struct buffer *text)
{
	const struct view_options *options = baseline->job.view;
	struct buffer shortfall = {0};

	buffer_append_text(text, "The change from ");
	buffer_append_printable(text, options->diff);
	buffer_append_text(text, " is ");
	append_change(text, before, after);
	buffer_append_text(text,
			   options->normalize ? "; it is scaled here to the same total.\n" : ".\n");
	shortfall_summarise(baseline->profile, &shortfall);
	if (shortfall.size)
		buffer_printf(text, "In that profile, %s.\n", buffer_text(&shortfall));
	buffer_free(&shortfall);
}
