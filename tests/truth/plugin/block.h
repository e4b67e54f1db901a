/* One of QEMU's translation blocks, and how it ends. */
#ifndef PLUGIN_BLOCK_H
#define PLUGIN_BLOCK_H

#include <stdbool.h>
#include <stdint.h>

enum ending { PLAIN, CONDITIONAL, DIRECT, INDIRECT, BARRIER, SYSCALL };

struct block {
	uint64_t start, last, target;
	uint64_t place; /* of `start`; see maps.h */
	enum ending ending;
	bool links, returns;
	uint32_t cycles_before[]; /* of the instructions before each, and before the end */
};

/* By its last instruction. */
void block_classify(struct block *block, uint32_t opcode);

static inline uint64_t block_place(const struct block *block, uint64_t address)
{
	return block->place + (address - block->start);
}

#endif
