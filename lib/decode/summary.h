/* What etm-decode says about a stream: the totals in `end`, and a few lines for people. */
#ifndef DECODE_SUMMARY_H
#define DECODE_SUMMARY_H

#include "decode/statistics.h"

struct input_totals {
	uint64_t trace_bytes;
	uint64_t replayed;    /* entries of branch lists, and branch stacks */
	uint64_t aux_records; /* which should have been through etm-frames */
};

/* Writes the statistics' gaps too. */
void summarise(struct stream *stream, const struct statistics *stats, struct input_totals input);

/* Writes the weight record, unless the weight is instructions, and says what it lacks. */
void summarise_weight(struct stream *stream, const struct statistics *stats, enum weight weight);

#endif
