/* Samples one thread's execution, as SPE or a counter's interrupts would. Its caches and its branch
 * predictor are small models; everything else in a sample is what really ran. */
#ifndef PLUGIN_SAMPLER_H
#define PLUGIN_SAMPLER_H

#include "block.h"
#include "shadow.h"

/* In the order of SAMPLE_KINDS in execution.py. */
enum sample_kind {
	SAMPLE_NONE,
	SAMPLE_SPE,
	SAMPLE_SPE_BRANCHES,
	SAMPLE_INSTRUCTIONS,
	SAMPLE_CYCLES,
	SAMPLE_STACKS
};

struct sampler *sampler_new(enum sample_kind kind, uint64_t period, uint32_t tid);

/* The instruction with this index in the current block used memory. */
void sampler_access(struct sampler *sampler, size_t index, uint64_t address, bool is_store);

/* `from` may be NULL. `shadow` has followed the step, and like `registers` is needed for stacks. */
void sampler_enter(struct sampler *sampler, const struct block *from, const struct block *to,
		   const struct shadow *shadow, const uint64_t *registers);

#endif
