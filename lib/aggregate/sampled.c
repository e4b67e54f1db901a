#include "aggregate/sampled.h"

#include "aggregate/format/events.h"
#include "aggregate/shortfall.h"

#include <inttypes.h>

/* With 1,000 samples, a share of 10% is known to a tenth of itself. A compiler needs that of single
 * lines. A branch stack holds 16 branches or more. */
static const struct {
	enum inference_reason reason;
	uint64_t enough;
} sample_sizes[] = {
	{INFERRED_SHARES, 1000},
	{INFERRED_BRANCH_STACKS, 1000},
	{INFERRED_BRANCH_SAMPLES, 10000},
	{INFERRED_PC_SAMPLES, 10000},
};

void sampled_note_event(struct profile *profile, const char *event)
{
	struct inference shares = {.reason = INFERRED_SHARES};

	TABLE_EACH (const struct profile_sample, sample, &profile->samples)
		if (strcmp(event_name(sample->key.event), event) == 0)
			shares.count = add_saturating(shares.count, sample->count);
	inferences_add(&profile->inferences, &shares);
}

static void warn_of_too_few(const struct inferences *inferences)
{
	for (size_t i = 0; i < COUNT_OF(sample_sizes); i++) {
		uint64_t count = inferences->count[sample_sizes[i].reason];

		if (count && count < sample_sizes[i].enough) {
			remark("warning: too few samples to trust (%" PRIu64 " of the %" PRIu64
			       " that it takes); record for longer, or with a shorter period",
			       count, sample_sizes[i].enough);
			return;
		}
	}
}

static int check_coverage(const struct format_job *job, struct error *error)
{
	if (job->profile->estimate.count)
		return error_set(
			error, "--format %s needs trace: no sample proves that a line did not run",
			job->format->name);
	if (job->profile->inferences.count[INFERRED_BRANCH_STACKS])
		remark("warning: branch stacks are samples, so a line with a count of 0 may have "
		       "run");
	return 0;
}

int sampled_check(const struct format_job *job, struct error *error)
{
	const struct profile *profile = job->profile;

	if (job->format->proves_absence && check_coverage(job, error))
		return -1;
	if (profile->inferences.count[INFERRED_BRANCH_STACKS] &&
	    profile_total(profile, "decoded_bytes"))
		remark("warning: counts of sampled branch stacks were added to the exact counts of "
		       "trace");
	if (!job->format->partial)
		warn_of_too_few(&profile->inferences);
	/* Beside trace, they are reported with the other input that the format does not use. */
	if (profile->basis == BASIS_PATHS)
		return 0;
	return shortfall_leave_out(job, job->format->partial ? 0 : profile->outranked_samples,
				   "PC samples",
				   "their counts do not add to those of SPE's branches", error);
}
