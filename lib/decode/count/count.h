/* How often a range ran or a branch was taken, in file offsets. */
#ifndef DECODE_COUNT_COUNT_H
#define DECODE_COUNT_COUNT_H

#include "base/number.h"
#include "image/image.h"

enum count_kind { COUNT_RANGES, COUNT_BRANCHES, COUNT_KINDS };

struct count {
	struct {
		uint64_t offset;
		uint64_t other; /* bytes to a range's last instruction, or a branch's target */
		struct image *image, *to_image;
		int32_t tid, pid; /* the first changes more often, and so packs into fewer bytes */
		uint64_t detail;  /* a range's instructions, or a branch's kind */
	} key;
	uint64_t count, not_taken;
	uint64_t weight; /* a range's cycles or nanoseconds, if asked for; a branch's mispredictions
			  */
};

static inline void count_add(struct count *sum, const struct count *more)
{
	sum->count = add_saturating(sum->count, more->count);
	sum->not_taken = add_saturating(sum->not_taken, more->not_taken);
	sum->weight = add_saturating(sum->weight, more->weight);
}

/* Counts where they were made, so that summing needs no copy of them. A key may come again. */
struct count_source {
	const void *self;
	size_t size;
	/* False if there is none of this kind at the index. */
	bool (*get)(const void *self, enum count_kind kind, size_t index, struct count *count);
};

struct count_listener {
	void *self;
	void (*take)(void *self, const struct count *count);
};

#endif
