#include "aggregate/autofdo/check.h"

#include "aggregate/autofdo/options.h"
#include "record/source_lines.h"

int check_lines(const struct profile_image *image, struct error *error)
{
	const struct lines_debug *debug = lines_debug(image->lines);
	size_t functions;

	lines_functions(image->lines, &functions);
	if (!debug)
		return error_set(
			error,
			"no source lines came for %s: put `va-resolve --lines` before this "
			"stage (--all-lines for coverage)",
			image->path);
	if (!debug->units)
		return error_set(error, "no debug information for %s: %s", image->path,
				 debug->problem ? debug->problem : "build it with -g");
	if (!functions)
		return error_set(error,
				 "no debug information for the code that ran in %s: build all of "
				 "it with -g",
				 image->path);
	return 0;
}

int check_share(const struct format_job *job, const struct profile_image *image, uint64_t bytes,
		struct error *error)
{
	uint32_t instruction_size = lines_debug(image->lines)->instruction_size;
	double all = 0;

	VEC_EACH (range, &image->ranges)
		all += ((double)(range->last - range->start) + instruction_size) *
		       (double)range->count;
	if (all == 0)
		return 0;
	/* Rounded down, so that 100% means all. */
	unsigned tenths = (unsigned)((double)bytes / all * 1000);

	if (100 * (double)bytes < job->source->min_attributed * all)
		return error_set(
			error,
			"%s: only %u.%u%% of instructions are attributed to source, and "
			"--min-attributed asks for %g%%: the rest is assembly, or its debug "
			"information is missing",
			image->path, tenths / 10, tenths % 10, job->source->min_attributed);
	if ((double)bytes < all && instruction_size == 4)
		remark("%s: %u.%u%% of instructions attributed to source; left out %.0f "
		       "instructions that have no line",
		       image->path, tenths / 10, tenths % 10, (all - (double)bytes) / 4);
	else
		remark("%s: %u.%u%% of instructions attributed to source", image->path, tenths / 10,
		       tenths % 10);
	return 0;
}
