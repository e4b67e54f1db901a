/* How often each instruction ran and each branch was taken, from ranges that may overlap. */
#ifndef AGGREGATE_AUTOFDO_COUNTS_H
#define AGGREGATE_AUTOFDO_COUNTS_H

#include "aggregate/profile/profile.h"
#include "record/function.h"

/* The count from here to the next step. */
struct count_step {
	uint64_t offset, count;
};

/* A zeroed struct is empty. Push ranges and branches, then call counts_finish(). */
struct counts {
	VEC(const struct profile_range *) ranges;
	VEC(const struct profile_branch *) branches;
	VEC(struct count_step) steps;
	uint32_t instruction_size;
	bool whole_image; /* and not one calling context */
};

/* The image must have a `debug` record. */
void counts_finish(struct counts *counts, const struct profile_image *image);
struct counts counts_of_image(const struct profile_image *image); /* finished */
void counts_free(struct counts *counts);

struct stretch_counts {
	uint64_t first; /* of the instruction at its start, even if the stretch is empty */
	uint64_t most;
	uint64_t least; /* from counts_of_row(): the passes that are sure to have met its start */
	uint64_t bytes; /* that ran, counting every pass */
};

struct stretch_counts counts_over(const struct counts *counts, uint64_t start, uint64_t size);

struct stretch_counts counts_of_row(const struct counts *counts,
				    const struct lines_function *function,
				    const struct lines_row *row);

/* How often the branch at an offset was taken. */
uint64_t counts_taken(const struct counts *counts, uint64_t from);

/* The function of the image that a branch in it calls, through any stubs of the linker; or NULL.
 * A loop to the entry is no call, nor is going on to a part that the compiler split off, nor
 * resuming a coroutine. */
const struct lines_function *branch_callee(const struct profile_image *image,
					   const struct profile_branch *branch);

struct function_calls {
	uint64_t key; /* the entry */
	uint64_t count;
};

/* How often each function that ran was called, from anywhere: struct function_calls. */
struct table counts_calls(const struct counts *counts, const struct profile_image *image);

#endif
