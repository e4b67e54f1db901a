/* The kinds of record that are replayed, and what they share. Only this folder uses this. */
#ifndef DECODE_REPLAY_COUNTING_H
#define DECODE_REPLAY_COUNTING_H

#include "decode/replay/replay.h"

int replay_atoms(struct replay *replay, const struct record *record, struct error *error);
int replay_sample(struct replay *replay, const struct record *record, struct error *error);

struct replayed_sample {
	struct replay *replay;
	int32_t pid, tid;
	uint64_t time, count;
	struct count blank; /* has the owner and the count */
};

struct replayed_sample replay_read_sample(struct replay *replay, const struct record *record);

/* It has no image if no map holds the address. */
struct place replay_locate(const struct replayed_sample *sample, uint64_t address);

/* Counts the ranges between the branches of branch stacks, but for those that cannot have run. */
void replay_count_ranges(struct replay *replay);

/* Adds to the counters what the samples that were noted imply. */
void replay_estimate(struct replay *replay, struct stream *stream);

/* Writes a gap for a link-time address that the image's file does not give. */
void replay_miss(struct replay *replay, struct image *image, uint64_t vaddr, uint64_t count);

#endif
