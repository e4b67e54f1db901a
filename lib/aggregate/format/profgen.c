/* llvm-profgen's unsymbolized profile, in link-time addresses. */
#include "aggregate/format/formats.h"
#include "aggregate/format/pairs.h"

/* Not 0, where linkers leave the DWARF of the functions that they discard. */
#define NO_CODE_HERE 0xffffffffffffU

static int write_profgen(const struct format_job *job, struct error *error)
{
	struct pair_rules rules = {
		.addresses = PAIR_VADDRS, .outside = NO_CODE_HERE, .entries = true};
	struct pairs pairs = {0};
	int status =
		job->image_count ? pairs_collect(&pairs, job, job->images[0], rules, error) : 0;

	if (!status) {
		pairs_print(job->out, &pairs.ranges, "-");
		pairs_print(job->out, &pairs.branches, "->");
	}
	pairs_free(&pairs);
	return status;
}

const struct format profgen_format = {
	.name = "profgen",
	.extension = "profgen",
	.summary = "for llvm-profgen --use-offset=0 --unsymbolized-profile",
	.keeps = KEEP_COUNTS | KEEP_PLACES,
	.binaries = FORMAT_ONE_BINARY,
	.write = write_profgen,
};
