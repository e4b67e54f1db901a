/* Follows one thread from block to block, feeding its encoder and, apart from it, its counts. */
#ifndef PLUGIN_THREAD_H
#define PLUGIN_THREAD_H

#include "block.h"
#include "cycles.h"
#include "sampler.h"

struct settings {
	uint64_t limit, slice, interrupt_period, return_stack, stacks, dense_timestamps;
	uint64_t sample_kind, sample_period;
	uint64_t cycle_threshold; /* 0 if cycles are not counted */
};

/* X0 to X30 and SP, at the start of a block. */
enum { REGISTER_LR = 30, REGISTER_SP = 31 };

struct thread {
	const struct settings *settings;
	struct encoder encoder;
	struct tally ranges, branches;
	struct shadow *shadow;	 /* NULL without `stacks` */
	struct cycles *cycles;	 /* NULL without `cycle_threshold` */
	struct sampler *sampler; /* NULL without `sample_kind` */
	const struct block *previous;
	uint64_t range_cycles; /* of the range so far, less those before it in its first block */
	uint64_t range_place, until_interrupt, seed;
	bool leaves_handler; /* the system call in progress is sigreturn */
	bool at_limit;
};

struct thread *thread_new(const struct settings *settings, uint32_t tid, enum shadow_root root);

/* `registers` is needed only with `stacks`. */
void thread_enter(struct thread *thread, const struct block *block, const uint64_t *registers);

/* Logs the rest of its trace and its counts. */
void thread_flush(struct thread *thread);

#endif
