/* One trace stream's sight of the kernel's code as its files have it, for the search in fit.c. */
#ifndef DECODE_PATCHING_KERNEL_READER_H
#define DECODE_PATCHING_KERNEL_READER_H

#include "arm/a64.h"
#include "decode/patching/patches.h"
#include "decode/trace_stream.h"

struct kernel_stretch {
	struct code code;
	const struct patchable *patchable; /* or NULL */
	bool lasts;			   /* it is the same at all times */
};

/* The instructions from one place to the next that has an atom or a patch, or ends its stretch. */
struct scanned_block {
	const uint8_t *first;
	int32_t displacement;
	uint16_t plain; /* instructions before the last */
	uint8_t class : 3, is_site : 1, wfx_is_p0 : 1;
	uint8_t branch;
};

enum { SCANNED_BLOCK_BITS = 15 };

/* Set the first four, and zero the rest. */
struct kernel_reader {
	struct decode_context *decode;
	struct scanned_block *blocks; /* a cache, of 1 << SCANNED_BLOCK_BITS; the thread's own */
	struct interval when;
	bool wfx_is_p0;

	uint64_t generation;
	VEC(struct kernel_stretch) stretches;
	struct kernel_stretch here;
	bool met_patchable, met_changing; /* among the stretches reached; for the caller to clear */
};

void kernel_reader_free(struct kernel_reader *reader);

/* Before each use: the kernel may have got new maps. */
static inline void kernel_reader_refresh(struct kernel_reader *reader)
{
	if (reader->generation != reader->decode->kernel_generation)
		reader->stretches.count = reader->here.code.size = 0;
	reader->generation = reader->decode->kernel_generation;
}

void kernel_reader_move(struct kernel_reader *reader, uint64_t address);

/* Makes `here` the stretch with the address. NULL if it has no instruction there. */
static inline const uint8_t *kernel_reader_reach(struct kernel_reader *reader, uint64_t address)
{
	const struct code *code = &reader->here.code;

	if (address - code->start >= code->size)
		kernel_reader_move(reader, address);
	reader->met_changing |= !reader->here.lasts;
	if (!code->bytes || code->size - (address - code->start) < 4)
		return NULL;
	return code->bytes + (address - code->start);
}

struct scanned_block kernel_reader_scan(const struct kernel_reader *reader, const uint8_t *first);

/* For an instruction that was just reached. */
static inline struct scanned_block kernel_reader_block(struct kernel_reader *reader,
						       const uint8_t *first)
{
	const struct code *code = &reader->here.code;
	struct scanned_block *block =
		&reader->blocks[(uintptr_t)first / 4 % (1 << SCANNED_BLOCK_BITS)];

	if (block->first != first || block->wfx_is_p0 != reader->wfx_is_p0 ||
	    block->plain >= (size_t)(code->bytes + code->size - first) / 4)
		*block = kernel_reader_scan(reader, first);
	reader->met_patchable |= reader->here.patchable != NULL;
	return *block;
}

#endif
