/* Completes a sampled stack from the registers, and the copy of the stack, that came with it. */
#ifndef RESOLVE_UNWIND_UNWIND_H
#define RESOLVE_UNWIND_UNWIND_H

#include "maps/maps.h"
#include "record/stream.h"
#include "record/user_regs.h"
#include "resolve/unwind/cfi.h"

enum { UNWIND_FRAME_LIMIT = 1024 };

struct sampled_stack {
	VEC(uint64_t) addresses; /* leaf first */
	size_t kernel_frames;
	int32_t pid;
	uint64_t time; /* of the maps that its user addresses lie in */
};

struct unwinder {
	struct maps *maps;
	struct cfi_cache cfi;
	struct buffer copy;
	uint64_t unwound, cut_by_copy, cut_by_tables;
};

struct unwinder unwinder_new(struct maps *maps);
void unwinder_free(struct unwinder *unwinder);

void unwind_sample(struct unwinder *unwinder, const struct record *sample,
		   const struct user_regs *regs, struct sampled_stack *stack);

/* Adds totals to the end record, and tells of the stacks that do not reach their root. */
void unwinder_report(const struct unwinder *unwinder, struct stream *stream);

#endif
