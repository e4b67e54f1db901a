/* BOLT's pre-aggregated profile. BOLT learns a not-taken edge only from a range that runs past the
 * branch. Ours end at every branch, so each such edge is written as a branch to the next address.
 * It learns that a call went on into the next block only from an "f" range that starts there. */
#include "aggregate/format/formats.h"
#include "aggregate/format/pairs.h"
#include "aggregate/format/print.h"

static void print_count(struct writer *out, uint64_t count)
{
	print_decimal(out, " ", min_u64(count, INT64_MAX));
}

/* `mispredictions` is NULL for ranges. It is sorted like the list, and has no other pairs. */
static void print_pairs(struct writer *out, const pair_list *list, const char *tag,
			const pair_list *mispredictions)
{
	size_t next = 0;

	VEC_EACH (pair, list) {
		const struct pair *missed = mispredictions && next < mispredictions->count
						    ? &mispredictions->items[next]
						    : NULL;
		bool has_misses = missed && missed->from == pair->from && missed->to == pair->to;

		print_hex(out, tag, pair->from);
		print_hex(out, " ", pair->to);
		print_count(out, pair->count);
		if (mispredictions)
			print_count(out, has_misses ? min_u64(missed->count, pair->count) : 0);
		print_newline(out);
		next += has_misses;
	}
}

/* PC samples of code that is not A64 have no edges, and BOLT drops a range without any. */
static void print_basic_samples(struct writer *out, const pair_list *addresses)
{
	remark("these samples give no branches, so they need a newer BOLT, such as 22, and "
	       "perf2bolt --pa --ba");
	print_text(out, "E samples");
	print_newline(out);
	VEC_EACH (address, addresses) {
		print_hex(out, "S ", address->from);
		print_count(out, address->count);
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

	if (!status && job->profile->basis == BASIS_PC_SAMPLES && pairs.ranges.count &&
	    !pairs.branches.count) {
		print_basic_samples(job->out, &pairs.ranges);
	} else if (!status) {
		print_pairs(job->out, &pairs.ranges, "F ", NULL);
		print_pairs(job->out, &pairs.returns, "f ", NULL);
		print_pairs(job->out, &pairs.branches, "B ", &pairs.mispredictions);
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
