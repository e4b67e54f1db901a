/* Finds the next instruction that has an atom, in A64, A32 or T32 code, by asking OpenCSD to decode
 * a made-up trace. A walker belongs to one thread. */
#ifndef DECODE_OPENCSD_WALKER_H
#define DECODE_OPENCSD_WALKER_H

#include "decode/element.h"

/* A block is cut after this many bytes, so that no walk is long. */
enum { OPENCSD_BLOCK_LIMIT = 1 << 20 };

struct opencsd_block {
	uint32_t size; /* 0 if no whole instruction is there */
	uint32_t last; /* bytes from the first instruction to the last */
	uint32_t insns;
	bool has_atom;	/* false if it met the end of the code, or the limit */
	bool undefined; /* an instruction that always faults comes next */
	bool is_branch, indirect, links;
	bool conditional; /* it may be not taken */
	bool newer;	  /* a branch that OpenCSD 1.3.3 does not know */
	enum branch_kind branch;
	uint64_t target; /* of a direct branch */
	enum isa target_isa;
};

/* A jump to the very next instruction goes there whatever its atom says, so N is no disagreement.
 */
static inline bool opencsd_block_jumps_on(const struct opencsd_block *block, uint64_t address)
{
	return block->branch == BRANCH_JUMP && !block->conditional &&
	       block->target == address + block->size;
}

/* Whether the instruction at `next` can be the one after a block that begins at `address`. */
static inline bool opencsd_block_leads_to(const struct opencsd_block *block, uint64_t address,
					  uint64_t next)
{
	if (next == address + block->size && (!block->is_branch || block->conditional))
		return true;
	return block->is_branch && (block->indirect || next == block->target);
}

struct opencsd_walker;

/* Cheap: OpenCSD is set up by the first walk. */
struct opencsd_walker *opencsd_walker_new(const struct unit *unit);
void opencsd_walker_free(struct opencsd_walker *walker); /* accepts NULL */

/* `address` lies in `code`, which has bytes. Blocks are remembered by where those bytes are. */
void opencsd_walk(struct opencsd_walker *walker, const struct code *code, uint64_t address,
		  enum isa isa, struct opencsd_block *block);

/* The instructions from `address` up to `end`, both in one block, and the distance to the last of
 * them. 0 if `end` is inside an instruction. */
uint32_t opencsd_count(const struct code *code, uint64_t address, uint64_t end, enum isa isa,
		       uint32_t *last);

/* The bytes of the first `insns` instructions of the block at `address`. */
uint32_t opencsd_size(const struct code *code, uint64_t address, uint64_t insns, enum isa isa);

/* The size of the instruction that begins with these two bytes. */
uint32_t opencsd_instruction_size(const uint8_t *bytes, enum isa isa);

#endif
