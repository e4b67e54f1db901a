/* BOLT's pre-aggregated profile. BOLT learns a not-taken edge only from a range that runs past the
 * branch. Ours end at every branch, so each such edge is written as a branch to the next address.
 * It learns that a call went on into the next block only from an "f" range that starts there. */
#include "aggregate/format/formats.h"
#include "aggregate/format/pairs.h"
#include "aggregate/format/print.h"

static void print_pairs(struct writer *out, const pair_list *list, const char *tag, const char *end)
{
	VEC_EACH (pair, list) {
		print_hex(out, tag, pair->from);
		print_hex(out, " ", pair->to);
		print_decimal(out, " ", pair->count < INT64_MAX ? pair->count : INT64_MAX);
		print_text(out, end);
		print_newline(out);
	}
}

static int write_bolt(const struct format_job *job, struct error *error)
{
	struct pair_rules rules = {
		.addresses = PAIR_VADDRS, .entries = true, .fall_throughs = true};
	struct pairs pairs = {0};
	int status =
		job->image_count ? pairs_collect(&pairs, job, job->images[0], rules, error) : 0;

	if (!status) {
		print_pairs(job->out, &pairs.ranges, "F ", "");
		print_pairs(job->out, &pairs.returns, "f ", "");
		print_pairs(job->out, &pairs.branches, "B ", " 0"); /* no mispredictions */
	}
	pairs_free(&pairs);
	return status;
}

const struct format bolt_format = {
	.name = "bolt",
	.extension = "bolt",
	.summary = "pre-aggregated, for perf2bolt --pa",
	.keeps = KEEP_COUNTS | KEEP_PLACES,
	.binaries = FORMAT_ONE_BINARY,
	.write = write_bolt,
};
