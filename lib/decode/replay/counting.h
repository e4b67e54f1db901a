/* The two kinds of record that are replayed, and what they share. Only this folder uses this. */
#ifndef DECODE_REPLAY_COUNTING_H
#define DECODE_REPLAY_COUNTING_H

#include "decode/replay/replay.h"

int replay_atoms(struct replay *replay, const struct record *record, struct error *error);
int replay_sample(struct replay *replay, const struct record *record, struct error *error);

/* Writes a gap for a link-time address that the image's file does not give. */
void replay_miss(struct replay *replay, struct image *image, uint64_t vaddr, uint64_t count);

#endif
