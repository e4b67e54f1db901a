/* The A64 instructions of a binary's file, by file offset. */
#ifndef DECODE_REPLAY_A64_CODE_H
#define DECODE_REPLAY_A64_CODE_H

#include "arm/a64.h"
#include "base/bytes.h"
#include "image/image.h"

enum { A64_SIZE = 4 };

/* The segment that has an instruction at the offset. False if the file is missing, or is not A64.
 */
bool a64_code_find(struct image *image, uint64_t offset, struct code *code);

static inline bool a64_code_holds(const struct code *code, uint64_t offset)
{
	uint64_t inside = offset - code->offset;

	return inside < code->size && code->size - inside >= A64_SIZE && offset % A64_SIZE == 0;
}

/* Outside the segment it is 0, which is undefined. */
static inline uint32_t a64_code_opcode(const struct code *code, uint64_t offset)
{
	return a64_code_holds(code, offset) ? load_u32(code->bytes + (offset - code->offset)) : 0;
}

static inline struct a64_instruction a64_code_at(const struct code *code, uint64_t offset)
{
	uint32_t opcode = a64_code_opcode(code, offset);

	return a64_may_end_block(opcode) ? a64_classify(opcode, false)
					 : (struct a64_instruction){.class = A64_PLAIN};
}

/* The file offset that a direct branch at `offset` leads to; false if the file has none. */
bool a64_code_target(const struct code *code, uint64_t offset, uint64_t *target);

/* The first instruction from `offset`, and not after `limit`, that is not alignment padding. */
uint64_t a64_code_skip_padding(const struct code *code, uint64_t offset, uint64_t limit);

#endif
