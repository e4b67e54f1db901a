/* The state of etm-decode for one stream, and the way of a piece of trace from its record to a job.
 * Only stage.c and pieces.c use this. */
#ifndef DECODE_PIECES_H
#define DECODE_PIECES_H

#include "decode/callstack/order.h"
#include "decode/modes.h"
#include "decode/patching/learning.h"
#include "decode/replay/replay.h"
#include "decode/summary.h"
#include "decode/unit_queues.h"

struct trace_source {
	uint32_t key;
	struct unit unit;
	bool in_chunk;
	uint64_t chunk, position; /* where its next piece belongs */
};

struct decode_stage {
	struct stream *stream;
	struct mode_context shared;
	struct table sources;
	struct input_totals input;
	struct counters replayed;
	struct statistics stats;
	struct summary summary;
	bool has_windows;
	uint64_t estimated_samples; /* in the windows so far */
	uint64_t trace_end;	    /* the latest time of a chunk so far */
	struct replay replay;

	const struct mode *mode; /* or NULL */
	struct sink sink;
	struct order *order; /* or NULL */
	struct learning learning;
	struct buffer bytes;
	struct unit_queues queues;
};

void decode_take_ordered(void *self, const struct piece *piece, const uint8_t *bytes, size_t size);
/* Waits for every job, and for all that the mode does with them. */
void decode_drain(struct decode_stage *stage);
/* Before this thread writes a record, since a mode may be writing from another. */
void decode_take_writer(void *state);
void decode_take_ordered_gap(void *self, enum gap_reason reason);
/* Decodes the trace that was held back to learn how the kernel patched itself. */
int decode_release_held(struct decode_stage *stage, struct error *error);
int decode_take_trace(struct decode_stage *stage, const struct record *record, struct error *error);
int decode_note_unit(struct decode_stage *stage, const struct record *record, struct error *error);

#endif
