/* Cuts ETMv4 and ETE trace into the runs of atoms that start at an address in the kernel and end
 * at the next address. It needs no code. */
#ifndef DECODE_PATCHING_ATOM_RUNS_H
#define DECODE_PATCHING_ATOM_RUNS_H

#include "arm/packet.h"
#include "base/buffer.h"

enum run_ending {
	RUN_ENDS_UNSEEN,       /* trace stops, or tells of something that is not followed here */
	RUN_ENDS_AT_ADDRESS,   /* `end` is where the last atom led */
	RUN_ENDS_IN_EXCEPTION, /* `end` is the first instruction that did not run */
};

/* What is known of the return stack as a run starts. */
enum run_returns { RETURNS_UNKNOWN, RETURNS_EMPTY, RETURNS_AS_LEFT };

struct atom_run {
	uint64_t start, end;
	enum run_ending ending;
	struct buffer atoms;		       /* the packets, one byte each; then 8 zeros */
	uint64_t first_position, end_position; /* just after the packets of the two addresses */
	bool pauses;			       /* it ends unseen because the unit stopped tracing */
	enum run_returns returns;
};

struct run_reader {
	struct parser parser;
	uint64_t position; /* of the first byte that is not read */
	bool host_at_el2, in_guest, ready, after_exception, ends_at_target, emptied_stack;
	bool in_run;
	struct atom_run run;
};

/* The unit's trace says for each branch, as it comes, whether it was taken. */
bool run_reader_suits(const struct unit *unit);

/* A quick test. False if no packet in these bytes gives a whole address in the kernel. */
bool trace_may_enter_kernel(const uint8_t *bytes, size_t size);

/* `synced`: a packet starts at `position`, and all addresses so far were in user space. */
struct run_reader run_reader_new(const struct unit *unit, uint64_t position, bool synced);
void run_reader_free(struct run_reader *reader);

typedef void run_listener(void *self, const struct atom_run *run);

/* Reads on in bytes that begin at `position`, which the reader has reached. */
void run_reader_read(struct run_reader *reader, const uint8_t *bytes, size_t size,
		     uint64_t position, bool last, run_listener *listener, void *self);

#endif
