/* The `blocks` record: the basic blocks in one stretch of a function, from clang's block address
 * map. It holds no counts. */
#ifndef RECORD_BLOCKS_H
#define RECORD_BLOCKS_H

#include "base/names.h"
#include "record/writer.h"

/* As in the block address map. */
enum block_flags {
	BLOCK_RETURNS = 1 << 0,
	BLOCK_TAIL_CALLS = 1 << 1,
	BLOCK_LANDING_PAD = 1 << 2,
	BLOCK_FALLS_THROUGH = 1 << 3,
	BLOCK_BRANCHES_INDIRECTLY = 1 << 4,
};

struct basic_block {
	uint32_t at, size; /* in bytes, from the record's start; a block may be empty */
	uint32_t id;
	uint32_t flags;
};

struct block_range {
	uint64_t entry, start;		/* file offsets */
	VEC(const char *) symbols;	/* of the entry: its name, then any aliases */
	VEC(struct basic_block) blocks; /* in order of `at`; they do not overlap */
};

/* Names are shared through `names`. The range needs freeing after a failure too. */
int block_range_read(const struct record *record, struct names *names, struct block_range *range,
		     struct error *error);
void block_range_write(const struct block_range *range, uint64_t image, struct writer *writer);
void block_range_free(struct block_range *range);

#endif
