/* Holds back the first trace of a kernel that came without kcore, and settles its switches on
 * that, so that the first instructions too are decoded with all that it tells. */
#ifndef DECODE_PATCHING_LEARNING_H
#define DECODE_PATCHING_LEARNING_H

#include "decode/trace_stream.h"

/* A piece of trace or, to keep its place among them, a gap. */
struct held_piece {
	bool is_gap;
	enum gap_reason reason;
	struct unit unit;
	struct piece piece;
	struct buffer bytes;
};

/* Zeroed, it has not begun. */
struct learning {
	bool done, holds_kernel;
	size_t size;
	VEC(struct held_piece) held;
};

/* Whether trace is to be held. Once it says no, it always will. */
bool learning_holds(struct learning *learning, const struct decode_context *decode);

/* Returns whether enough is held. */
bool learning_add(struct learning *learning, const struct unit *unit, const struct piece *piece,
		  const struct buffer *bytes);
/* False if nothing is held, so that the gap need not be. */
bool learning_add_gap(struct learning *learning, enum gap_reason reason);

/* Whether the trace stays held while a round or timed sideband goes by, as in a pipe. It does so
 * for a bounded number of records, and only if it is the kernel's. */
bool learning_waits(struct learning *learning);

/* Learns from what is held. The caller then decodes that, and frees it. */
void learning_finish(struct learning *learning, struct decode_context *decode);
void learning_free(struct learning *learning);

#endif
