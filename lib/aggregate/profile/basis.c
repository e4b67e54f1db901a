#include "aggregate/profile/basis.h"

/* A format for people shows the samples themselves; only a partial profile keeps everything. */
static bool wants_estimates(const struct profile *profile)
{
	return profile->keeps & KEEP_COUNTS &&
	       (!(profile->keeps & KEEP_SAMPLES) || profile->keeps & KEEP_ATOMS);
}

static void drop_estimates(struct profile *profile)
{
	VEC_EACH (image, &profile->images) {
		(*image)->ranges.tally.count = (*image)->ranges.tally.sorted =
			(*image)->ranges.tally.finger = 0;
		(*image)->branches.tally.count = (*image)->branches.tally.sorted =
			(*image)->branches.tally.finger = 0;
	}
	profile->contents.weights[INPUT_RANGES] = profile->contents.weights[INPUT_BRANCHES] = 0;
	profile->outranked_samples =
		add_saturating(profile->outranked_samples, profile->estimate.count);
	profile->estimate = (struct inference){0};
}

bool basis_admits_counts(struct loader *loader)
{
	struct profile *profile = loader->profile;

	if (loader->basis != BASIS_PATHS && !wants_estimates(profile))
		return false;
	if (loader->basis > profile->basis && profile->estimate.count) {
		drop_estimates(profile);
		loader->earlier_weights[INPUT_RANGES] = loader->earlier_weights[INPUT_BRANCHES] = 0;
	}
	if (loader->basis > profile->basis)
		profile->basis = loader->basis;
	return loader->basis == profile->basis;
}

bool basis_read(struct loader *loader, const struct inference *inference)
{
	struct profile *profile = loader->profile;
	struct inference *sum = &profile->estimate;

	if (inference->reason != INFERRED_PC_SAMPLES &&
	    inference->reason != INFERRED_BRANCH_SAMPLES)
		return false;
	loader->basis =
		inference->reason == INFERRED_PC_SAMPLES ? BASIS_PC_SAMPLES : BASIS_BRANCH_SAMPLES;
	if (basis_admits_counts(loader)) {
		sum->reason = inference->reason;
		sum->count = add_saturating(sum->count, inference->count);
		sum->detail =
			names_share(&profile->names, text_least(sum->detail, inference->detail));
	} else if (wants_estimates(profile)) {
		profile->outranked_samples =
			add_saturating(profile->outranked_samples, inference->count);
	}
	return true;
}
