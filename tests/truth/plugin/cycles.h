/* A thread's made-up cycles, and the cycle counter of its trace unit.
 *
 * An instruction takes one cycle, a load three and a division twelve. One range in 64 that has a
 * load also misses the cache. The counter runs on in the kernel. It is reported, and cleared, at
 * the first commit at which it has reached the threshold. The first count of a slice is unknown,
 * and so is one that overflows the counter. */
#ifndef PLUGIN_CYCLES_H
#define PLUGIN_CYCLES_H

#include "encoder.h"
#include "tally.h"

enum { CYCLE_COUNTER_LIMIT = 1 << 12, CYCLES_PER_TICK = 16 };

/* The keys of `known` that are no place. */
enum { CYCLES_IN_KERNEL, CYCLES_UNKNOWN_COUNTS };

struct cycles {
	uint64_t threshold, counter, elapsed; /* the last since the slice began */
	bool counting;			      /* the slice has had its first count */
	struct {
		uint64_t place, cycles;
	} uncounted[CYCLE_COUNTER_LIMIT];
	unsigned uncounted_count;
	struct tally known; /* (start of a range, 0): its cycles that a known count covers */
};

unsigned cycles_of_opcode(uint32_t opcode);

void cycles_spend(struct cycles *cycles, uint64_t place, uint64_t amount);
/* After an atom or an exception. */
void cycles_commit(struct cycles *cycles, struct encoder *encoder);
void cycles_start_slice(struct cycles *cycles);

#endif
