/* The gap record, and what to tell people about each reason. */
#ifndef RECORD_GAP_H
#define RECORD_GAP_H

#include "record/writer.h"

enum gap_reason {
	GAP_MISSING_AUX,
	GAP_TRUNCATED,
	GAP_LOST_RECORDS,
	GAP_DAMAGED,
	GAP_UNKNOWN_ID,
	GAP_UNSUPPORTED,
	GAP_NO_SYNC,
	GAP_OVERFLOW,
	GAP_BARRIER,
	GAP_BAD_PACKET,
	GAP_NO_CONTEXT,
	GAP_UNMAPPED,
	GAP_AMBIGUOUS,
	GAP_NO_IMAGE,
	GAP_WRONG_BUILD_ID,
	GAP_MISMATCH,
	GAP_UNDECIDED,
	GAP_UNKNOWN_PATH,
	GAP_NO_ADDRESS,
	GAP_COLLISION,
	GAP_OTHER, /* a later release's */
	GAP_REASONS,
};

struct gap {
	enum gap_reason reason;
	uint64_t count; /* 0 is taken for 1 */
	uint64_t bytes;
	bool has_unit, has_chunk, has_position, has_addr;
	uint64_t unit, chunk, position, addr;
	const char *path, *build_id, *detail; /* or NULL */
};

const char *gap_name(enum gap_reason reason);
/* What happened, as a phrase: "binary not found". */
const char *gap_cause(enum gap_reason reason);
/* The next step: "give --symfs DIR". */
const char *gap_advice(enum gap_reason reason);

int gap_read(const struct record *record, struct gap *gap, struct error *error);
/* Stages use stream_gap(), which also keeps the totals. */
void gap_write(struct writer *writer, const struct gap *gap);

#endif
