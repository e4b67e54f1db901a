/* Where a trace stream's code has got to, and the elements that take it further. */
#ifndef DECODE_OPENCSD_PATH_H
#define DECODE_OPENCSD_PATH_H

#include "decode/opencsd/walker.h"
#include "decode/trace_stream.h"

struct path {
	struct trace_stream *trace;
	struct opencsd_walker *walker;
	uint64_t position; /* of the packet being followed */

	bool known;
	uint64_t address;
	enum isa isa;

	bool target_due; /* a branch was taken, and its target is not yet reported */
	struct place from;
	enum branch_kind branch;
};

struct path path_new(struct trace_stream *trace);
void path_free(struct path *path);

struct place path_place(const struct path *path);

/* Sets the position, which is also the target of a branch that waits for one. */
void path_go(struct path *path, uint64_t address, enum isa isa);
/* Forgets the position, and gives up on any target. */
void path_lose(struct path *path);
/* The same, with a gap at the position. */
void path_fail(struct path *path, enum gap_reason reason, const char *detail);

/* What a trace element says about where a walk ends. */
struct aim {
	enum {
		AIM_ATOM,    /* with the next instruction that has one */
		AIM_ADDRESS, /* before the address `value`, which no atom precedes */
		AIM_SOURCE,  /* with the branch at `value`, past others that were not taken */
		AIM_COUNT, /* after `value` instructions, of which only the last may have an atom */
	} kind;
	uint64_t value;
};

/* Walks from the position, and stops at the start of the last block, which it does not run. False,
 * after a gap, if there is no code or the code leads elsewhere. */
bool path_approach(struct path *path, struct aim aim, struct opencsd_block *last);

/* Runs the block at the position. False, after a gap, if it cannot end so. */
bool path_run(struct path *path, const struct opencsd_block *block, bool taken);

#endif
