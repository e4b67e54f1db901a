#include "aggregate/autofdo/builds.h"

#include "aggregate/autofdo/check.h"
#include "aggregate/autofdo/merge.h"
#include "aggregate/shortfall.h"
#include "base/number.h"

struct build {
	const struct profile_image *image;
	uint64_t instructions;
};

static int attribute_one(const struct format_job *job, const struct profile_image *image,
			 attribute_build *attribute, struct sample_tree *samples,
			 struct error *error)
{
	if (attribute(job, image, samples, error))
		return -1;
	if (!check_share(job, image, samples->attributed_bytes, error))
		return 0;
	sample_tree_free(samples);
	return -1;
}

static int compare_builds(const void *a, const void *b)
{
	const struct build *one = a, *other = b;

	RETURN_IF_ORDERED(COMPARE(other->instructions, one->instructions));
	return COMPARE(one->image->index, other->image->index);
}

/* The build that ran most comes first, and so decides the checksum of a function that changed. */
static int add_builds(const struct format_job *job, attribute_build *attribute,
		      struct sample_tree *sum, struct error *error)
{
	VEC(struct build) builds = {0};
	uint64_t left_out = 0;
	int status = 0;

	for (size_t i = 0; i < job->image_count; i++)
		VEC_PUSH(&builds,
			 (struct build){job->images[i], profile_image_weight(job->images[i])});
	VEC_SORT(&builds, compare_builds);
	VEC_EACH (build, &builds) {
		struct sample_tree samples;

		if ((status = attribute_one(job, build->image, attribute, &samples, error)))
			break;
		left_out = add_saturating(left_out, sample_tree_merge(sum, &samples));
		sample_tree_free(&samples);
	}
	VEC_FREE(&builds);
	return status ? -1
		      : shortfall_leave_out(job, left_out, "passes through probes",
					    "their function has another checksum in a build that "
					    "ran more",
					    error);
}

int builds_attribute(const struct format_job *job, attribute_build *attribute,
		     struct sample_tree *samples, struct error *error)
{
	if (job->image_count == 1)
		return attribute_one(job, job->images[0], attribute, samples, error);
	sample_tree_init(samples);
	if (add_builds(job, attribute, samples, error)) {
		sample_tree_free(samples);
		return -1;
	}
	sample_tree_finish(samples, job->source->line_count);
	return 0;
}
