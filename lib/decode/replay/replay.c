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
			       .counters = counters};
}

void replay_free(struct replay *replay)
{
	opencsd_walker_free(replay->walker);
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

void replay_finish(struct replay *replay, struct stream *stream)
{
	if (replay->broken_ranges) {
		stream_total(stream, "broken_ranges", replay->broken_ranges);
		remark("%" PRIu64
		       " ranges between sampled branches were left out: they run backwards, "
		       "into another binary or for over 1 MiB",
		       replay->broken_ranges);
	}
}
