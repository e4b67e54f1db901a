#include "decode/replay/replay.h"

#include "decode/replay/counting.h"
#include "decode/replay/file_walk.h"

#include <inttypes.h>

struct replay replay_new(struct images *images, struct maps *maps, struct statistics *stats,
			 struct counters *counters)
{
	return (struct replay){.images = images,
			       .maps = maps,
			       .stats = stats,
			       .walker = file_walker_new(),
			       .counters = counters,
			       .estimation = estimation_new(),
			       .sampled_ranges = TABLE_OF(struct count)};
}

void replay_free(struct replay *replay)
{
	opencsd_walker_free(replay->walker);
	estimation_free(&replay->estimation);
	table_free(&replay->sampled_ranges);
}

void replay_miss(struct replay *replay, struct image *image, uint64_t vaddr, uint64_t count)
{
	struct gap gap = {.reason = GAP_NO_IMAGE, .count = count, .has_addr = true, .addr = vaddr};

	if (image_open(image) == IMAGE_WRONG_BUILD_ID)
		gap.reason = GAP_WRONG_BUILD_ID;
	else if (image_open(image) == IMAGE_FOUND)
		gap.detail = "the file that was found has no code at this address";
	statistics_add_gap(replay->stats, &gap, image);
}

bool replay_wants(const struct record *record)
{
	return record->type == RECORD_ATOMS ||
	       (record->type == RECORD_SAMPLE && field_find(record, "branches"));
}

int replay_record(struct replay *replay, const struct record *record, struct writer *out,
		  struct error *error)
{
	if (record->type == RECORD_ATOMS)
		return replay_atoms(replay, record, error);
	if (replay_sample(replay, record, error))
		return -1;
	writer_amend(out, record, (const char *const[]){"branches", NULL});
	writer_end(out);
	return 0;
}

void replay_finish(struct replay *replay, struct stream *stream, bool estimate)
{
	replay_count_ranges(replay);
	if (replay->branch_stacks)
		stream_inference(stream, &(struct inference){INFERRED_BRANCH_STACKS,
							     .count = replay->branch_stacks});
	if (estimate)
		replay_estimate(replay, stream);
	if (replay->broken_ranges) {
		stream_total(stream, "broken_ranges", replay->broken_ranges);
		remark("%" PRIu64
		       " ranges between sampled branches were left out: they run backwards, "
		       "into another binary, for over 1 MiB or through a branch that is always "
		       "taken",
		       replay->broken_ranges);
	}
	stream_inference(stream, &(struct inference){.reason = INFERRED_UNPATCHED_KERNEL,
						     .count = replay->unpatched_kernel});
	replay->unpatched_kernel = false;
}
