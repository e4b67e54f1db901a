/* Counts what was recorded without raw trace: the entries of simpleperf's branch lists, the branch
 * stacks (LBR, BRBE) of samples, and other samples. No other thread may be using the images
 * meanwhile. */
#ifndef DECODE_REPLAY_REPLAY_H
#define DECODE_REPLAY_REPLAY_H

#include "decode/count/counters.h"
#include "decode/opencsd/walker.h"
#include "decode/replay/estimation.h"
#include "decode/statistics.h"
#include "maps/maps.h"

struct replay {
	struct images *images;
	struct maps *maps;
	struct statistics *stats;
	struct opencsd_walker *walker;
	struct counters *counters;
	struct estimation estimation;
	struct table sampled_ranges; /* of branch stacks, not yet checked against the code */
	bool unpatched_kernel;	     /* a branch list ran in code that the kernel patches */
	uint64_t branch_stacks;
	uint64_t broken_ranges; /* between sampled branches that cannot be neighbours */
};

struct replay replay_new(struct images *images, struct maps *maps, struct statistics *stats,
			 struct counters *counters);
void replay_free(struct replay *replay);

bool replay_wants(const struct record *record);

/* A sample is passed on, without the branches that were counted. */
int replay_record(struct replay *replay, const struct record *record, struct writer *out,
		  struct error *error);

/* Keeps what a sample without a branch stack says of the code that ran. */
int replay_note_sample(struct replay *replay, const struct record *record, struct error *error);

/* Completes the counters, and adds its totals to the stream. The samples that were noted become
 * counts only if `estimate`, which is for a stream that has nothing better. */
void replay_finish(struct replay *replay, struct stream *stream, bool estimate);

#endif
