/* The slices of a timeline, as --function, --slowest, --min-duration and --max-depth leave them. */
#ifndef AGGREGATE_FORMAT_SLICES_H
#define AGGREGATE_FORMAT_SLICES_H

#include "aggregate/format/slice_writer.h"

struct slice {
	uint64_t depth; /* as the records count it, so some may be skipped */
	const char *name;
	uint64_t start;
};

/* A track and its open slices. Set `now` before each of the calls below; it must not go back. */
struct slice_stack {
	struct track track;
	VEC(struct slice) open;
	uint64_t now;	    /* in nanoseconds on the timeline */
	size_t long_enough; /* the outermost slices, which have lasted --min-duration */
	size_t match;	    /* one past the outermost slice that --function keeps, or 0 */
	uint64_t call;	    /* the number of that slice among all such */
};

struct slices;

struct slices *slices_new(struct tracks *tracks, const struct slice_writer *writer);
void slices_free(struct slices *slices);

void slices_enter(struct slices *slices, struct slice_stack *stack, uint64_t depth,
		  const char *name);
/* Ends the slices of this depth and more. `mark`, unless NULL, says why they did not return. */
void slices_leave(struct slices *slices, struct slice_stack *stack, uint64_t depth,
		  const char *mark);
/* Marks the end of the thread's trace, and leaves its open slices without an end. */
void slices_abandon(struct slices *slices, struct slice_stack *stack);

/* Completes the output. Fails if slices came and the options left none. */
int slices_finish(struct slices *slices, bool *empty, struct error *error);

#endif
