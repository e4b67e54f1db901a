/* Counts or samples, laid over the instructions of the functions that were disassembled. */
#ifndef AGGREGATE_FORMAT_INSTRUCTION_COUNTS_H
#define AGGREGATE_FORMAT_INSTRUCTION_COUNTS_H

#include "aggregate/format/view.h"

struct instruction_count {
	uint64_t offset;
	uint64_t count; /* times that it ran, or samples */
	uint64_t weight;
	uint64_t taken;
	bool conditional;
};

struct counted_function {
	const struct function_code *key;
	const struct profile_image *image;
	VEC(struct instruction_count) instructions; /* as in the code */
	uint64_t count, weight;
};

struct instruction_counts {
	struct table functions; /* the hottest first */
	uint64_t total;
	uint64_t without_code; /* the weight in no such function */
};

/* The view is the job's, and gives the samples their weights. */
struct instruction_counts instruction_counts_make(const struct view *view);
void instruction_counts_free(struct instruction_counts *counts);

#endif
