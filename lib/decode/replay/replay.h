/* Counts what was recorded without raw trace: the entries of simpleperf's branch lists, and the
 * branch stacks (LBR, BRBE) of samples. No other thread may be using the images meanwhile. */
#ifndef DECODE_REPLAY_REPLAY_H
#define DECODE_REPLAY_REPLAY_H

#include "decode/count/counters.h"
#include "decode/opencsd/walker.h"
#include "decode/statistics.h"
#include "maps/maps.h"

struct replay {
	struct images *images;
	struct maps *maps;
	struct statistics *stats;
	struct opencsd_walker *walker;
	struct counters *counters;
	uint64_t broken_ranges; /* between sampled branches that cannot be neighbours */
};

struct replay replay_new(struct images *images, struct maps *maps, struct statistics *stats,
			 struct counters *counters);
void replay_free(struct replay *replay);

bool replay_wants(const struct record *record);

/* A sample is passed on, without the branches that were counted. */
int replay_record(struct replay *replay, const struct record *record, struct writer *out,
		  struct error *error);

/* Adds its totals to the stream. */
void replay_finish(struct replay *replay, struct stream *stream);

#endif
