#include "aggregate/shortfall.h"

#include "aggregate/explain.h"
#include "aggregate/sampled.h"
#include "base/number.h"
#include "record/stream.h"

#include <inttypes.h>

static void summarise_losses(const struct profile *profile, struct buffer *text)
{
	uint64_t lost = losses_bytes(&profile->losses);
	uint64_t decoded = profile_decoded_bytes(profile);
	const char *plural = profile->gap_count == 1 ? "" : "s";
	double percent = 100 * (double)lost / ((double)lost + (double)decoded);

	if (!lost)
		buffer_printf(text, "the input has %" PRIu64 " gap%s of unknown size",
			      profile->gap_count, plural);
	else if (!decoded)
		buffer_printf(text, "%s of trace was lost, in %" PRIu64 " gap%s",
			      text_size(lost).text, profile->gap_count, plural);
	else
		buffer_printf(text, "%s%.1f%% of the trace was lost (%s in %" PRIu64 " gap%s)",
			      percent < 0.1 ? "under " : "", percent < 0.1 ? 0.1 : percent,
			      text_size(lost).text, profile->gap_count, plural);
}

void shortfall_summarise(const struct profile *profile, struct buffer *text)
{
	if (profile->gap_count)
		summarise_losses(profile, text);
	inferences_summarise(&profile->inferences, text);
}

/* In one pipeline the earlier stages have just given the causes; those of stored parts are news. */
static void tell_losses(const struct profile *profile)
{
	struct buffer text = {0};

	shortfall_summarise(profile, &text);
	if (profile->contents.partial_profiles || profile->contents.records[RECORD_BEGIN] > 1) {
		losses_explain(&profile->losses, &text);
		inferences_explain(&profile->inferences, &text);
	}
	if (text.size)
		remark("%s", buffer_text(&text));
	buffer_free(&text);
}

static int refuse_gaps(const struct profile *profile, struct error *error)
{
	struct buffer text = {0};

	losses_explain(&profile->losses, &text);
	error_set(error, "--strict: the input has %" PRIu64 " gap%s%s", profile->gap_count,
		  profile->gap_count == 1 ? "" : "s", buffer_text(&text));
	buffer_free(&text);
	return -1;
}

int shortfall_leave_out(const struct format_job *job, uint64_t amount, const char *unit,
			const char *why, struct error *error)
{
	if (!amount)
		return 0;
	if (job->strict)
		return error_set(error, "--strict: %" PRIu64 " %s would be left out: %s", amount,
				 unit, why);
	remark("warning: left out %" PRIu64 " %s: %s", amount, unit, why);
	return 0;
}

int shortfall_warn(const struct format_job *job, const char *flaw, struct error *error)
{
	if (job->strict)
		return error_set(error, "--strict: %s", flaw);
	remark("warning: %s", flaw);
	return 0;
}

static int report_mixed_builds(const struct format_job *job, struct error *error)
{
	int status = 0;

	for (size_t i = 0; !status && i < job->image_count; i++) {
		char *flaw;

		if (!job->images[i]->mixed_builds)
			continue;
		flaw = must_asprintf(
			"the counts of %s are wrong, as they are summed from different "
			"builds: their segments differ. Link with --build-id, or merge "
			"only the recordings of one build",
			job->images[i]->path);
		status = shortfall_warn(job, flaw, error);
		free(flaw);
	}
	return status;
}

/* How much of a kind of input the format has no use for. */
static uint64_t unused(const struct format_job *job, enum input_kind kind)
{
	const struct profile *profile = job->profile;
	const uint64_t *weights = profile->contents.weights;
	uint64_t counted_samples = inferences_counted_samples(&profile->inferences);
	unsigned keeps = job->format->keeps;
	bool has_ranges = weights[INPUT_RANGES] || weights[INPUT_STACK_RANGES];
	bool uses_ranges = (keeps & KEEP_COUNTS) && has_ranges;

	switch (kind) {
	case INPUT_RANGES:
		/* Counts that were made of samples are the samples again. */
		return uses_ranges || (counted_samples && (keeps & KEEP_SAMPLES) &&
				       !profile_decoded_bytes(profile))
			       ? 0
			       : weights[kind];
	case INPUT_BRANCHES:
		return (keeps & KEEP_COUNTS) || has_ranges ? 0 : weights[kind];
	case INPUT_STACKS:
		/* --stack-ranges writes each instruction twice: in a stack and in a range. */
		if (uses_ranges && !job->format->partial)
			return subtract_saturating(weights[kind], weights[INPUT_STACK_RANGES]);
		return keeps & KEEP_STACKS ? 0 : weights[kind];
	case INPUT_SAMPLES:
		return keeps & KEEP_SAMPLES || profile->estimate.count
			       ? 0
			       : subtract_saturating(weights[kind],
						     uses_ranges ? counted_samples : 0);
	case INPUT_ATOMS:
		return keeps & KEEP_ATOMS ? 0 : weights[kind];
	case INPUT_CALLS:
		return keeps & KEEP_CALLS ? 0 : weights[kind];
	case INPUT_LISTINGS:
		return keeps & KEEP_LISTINGS ? 0 : weights[kind];
	default:
		return 0;
	}
}

static int report_unused(const struct format_job *job, struct error *error)
{
	static const struct {
		const char *unit, *origin;
	} kinds[INPUT_KINDS] = {
		[INPUT_RANGES] = {"instructions", "counts without call stacks"},
		[INPUT_BRANCHES] = {"taken branches", "counts without call stacks"},
		[INPUT_STACKS] = {"instructions", "call stacks (etm-decode --stacks)"},
		[INPUT_SAMPLES] = {"samples", "samples"},
		[INPUT_ATOMS] = {"branch list entries", "a branch list (etm-decode --emit atoms)"},
		[INPUT_CALLS] = {"call records", "calls in order (etm-decode --emit calls)"},
		[INPUT_LISTINGS] = {"listed records", "a listing of packets or elements"},
	};
	int status = 0;

	for (enum input_kind kind = 0; !status && kind < INPUT_KINDS; kind++) {
		char *why;

		if (!unused(job, kind))
			continue;
		why = must_asprintf("they came as %s, which --format %s does not use here; give it "
				    "inputs of one kind, decoded alike",
				    kinds[kind].origin, job->format->name);
		status = shortfall_leave_out(job, unused(job, kind), kinds[kind].unit, why, error);
		free(why);
	}
	return status;
}

/* A partial profile passes these totals on, for what it could not hold. */
static int report_earlier_merges(const struct format_job *job, struct error *error)
{
	static const struct {
		const char *total, *unit;
	} kinds[] = {
		{"left_out_calls", "call records"},
		{"left_out_listed", "listed records"},
		{"left_out_samples", "samples"},
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (shortfall_leave_out(
			    job, profile_total(job->profile, kinds[i].total), kinds[i].unit,
			    "they went into a partial profile, which could not hold them", error))
			return -1;
	return 0;
}

/* --strict accepts these, since every program that runs to its exit has a few. */
static void report_unlisted(const struct profile *profile)
{
	uint64_t unlisted = profile_total(profile, "unlisted_instructions");

	if (unlisted)
		remark("left out %" PRIu64
		       " instructions: no entry of a branch list can describe them",
		       unlisted);
}

int shortfall_report(const struct format_job *job, struct error *error)
{
	const struct profile *profile = job->profile;

	if (job->strict && profile->gap_count)
		return refuse_gaps(profile, error);
	if (job->strict && inferences_fail_strict(&profile->inferences))
		return stream_refuse_inferences(&profile->inferences, error);
	if (profile->saturated)
		explain_saturation();
	if (sampled_check(job, error) || explain_missing_stages(job, error) ||
	    report_unused(job, error) || report_earlier_merges(job, error) ||
	    report_mixed_builds(job, error))
		return -1;
	report_unlisted(profile);
	if (!job->format->partial)
		tell_losses(profile);
	return 0;
}
