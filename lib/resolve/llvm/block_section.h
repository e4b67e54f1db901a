/* Reads the section that clang -fbasic-block-address-map writes, in versions 2 to 5. U is ULEB128.
 *
 *   .llvm_bb_addr_map = { u8 version, features, [U ranges], range... }...
 *   range = u64 address, U blocks, block...
 *   block = U id, U gap since the last block, [U calls, { U step to a call's end }...],
 *           U remaining size, U flags, [u64 hash]
 *
 * The features, one byte or from version 5 two, tell which of the parts in brackets are there. */
#ifndef RESOLVE_LLVM_BLOCK_SECTION_H
#define RESOLVE_LLVM_BLOCK_SECTION_H

#include "base/bytes.h"
#include "record/blocks.h"

enum {
	SHT_LLVM_BB_ADDR_MAP = 0x6fff4c0a,
	BLOCK_LIMIT = 1 << 17,	  /* in one range, so that its record fits a line */
	BLOCK_RANGE_LIMIT = 4096, /* in one function */
};

/* The ranges have link-time addresses, and no symbols. The first is the entry's. */
typedef VEC(struct block_range) block_ranges;

/* Reads the next function into an empty list, which needs freeing after a failure too. */
int block_function_read(struct cursor *section, block_ranges *ranges, struct error *error);
void block_ranges_free(block_ranges *ranges);

#endif
