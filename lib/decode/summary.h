/* What etm-decode says about a stream: the totals in `end`, and a few lines for people. */
#ifndef DECODE_SUMMARY_H
#define DECODE_SUMMARY_H

#include "decode/statistics.h"

struct input_totals {
	uint64_t trace_bytes;
	uint64_t replayed;    /* entries of branch lists, and branch stacks */
	uint64_t aux_records; /* which should have been through etm-frames */
};

/* What has gone into the stream's totals. Zeroed, it is empty. */
struct summary {
	uint64_t trace_bytes, decoded_bytes, lost_bytes, instructions;
	bool guessed_threads, newer_branches;
};

/* Writes the statistics' gaps, adds the rest to the totals, and empties them. `input` counts from
 * the start of the stream. */
void summary_add(struct summary *summary, struct stream *stream, struct statistics *stats,
		 struct input_totals input);

void summary_tell(const struct summary *summary, const struct stream *stream,
		  struct input_totals input);

/* Writes the weight record, unless the weight is instructions, and says what it lacks. */
void summarise_weight(struct stream *stream, const struct statistics *stats, enum weight weight);

#endif
