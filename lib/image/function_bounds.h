/* What call stacks need to know about code. All places are file offsets. */
#ifndef IMAGE_FUNCTION_BOUNDS_H
#define IMAGE_FUNCTION_BOUNDS_H

#include "image/symbol/symbols.h"

struct function_bounds {
	uint64_t start, size;
	bool stub;     /* a PLT entry, thunk or veneer */
	bool plt_head; /* the stub that leads to the dynamic linker, to bind a call lazily */
	bool runs_on;  /* a stub without a branch, just before its function */
};

struct function_finder {
	void *self;
	bool (*function)(void *self, struct image *image, uint64_t offset,
			 struct function_bounds *bounds);
	/* Whether an exception thrown through the call at `site` lands at `offset`. */
	bool (*lands_at)(void *self, struct image *image, uint64_t site, uint64_t offset);
	/* Whether the A64 instruction before `offset` is a call. */
	bool (*follows_call)(void *self, struct image *image, uint64_t offset);
	/* Whether a process starts there. */
	bool (*is_entry_point)(void *self, struct image *image, uint64_t offset);
	void (*close)(void *self); /* optional */
};

/* Answers from symbols and, in stripped binaries, from unwind tables. Not thread-safe. */
struct function_finder function_finder_for_binaries(struct symbols *symbols);

#endif
