#include "aggregate/autofdo/check.h"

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

void report_share(const struct profile_image *image, uint64_t bytes)
{
	uint32_t instruction_size = lines_debug(image->lines)->instruction_size;
	double all = 0;

	VEC_EACH (range, &image->ranges)
		all += ((double)(range->last - range->start) + instruction_size) *
		       (double)range->count;
	if (all == 0)
		return;
	/* Rounded down, so that 100% means all. */
	unsigned tenths = (unsigned)((double)bytes / all * 1000);

	remark("%s: %u.%u%% of instructions attributed to source", image->path, tenths / 10,
	       tenths % 10);
}
