#include "block.h"

static void set_direct(struct block *block, enum ending ending, uint64_t field, int bits)
{
	block->ending = ending;
	block->target = block->last + 4 * ((int64_t)(field << (64 - bits)) >> (64 - bits));
}

void block_classify(struct block *block, uint32_t opcode)
{
	if ((opcode & 0x7c000000) == 0x14000000) { /* B, BL */
		set_direct(block, DIRECT, opcode, 26);
		block->links = opcode >> 31;
	} else if ((opcode & 0xff000000) == 0x54000000 || (opcode & 0x7e000000) == 0x34000000) {
		set_direct(block, CONDITIONAL, opcode >> 5, 19); /* B.cond, CBZ */
	} else if ((opcode & 0x7e000000) == 0x36000000) {
		set_direct(block, CONDITIONAL, opcode >> 5, 14); /* TBZ */
	} else if ((opcode & 0xfe000000) == 0xd6000000) {
		block->ending = INDIRECT;
		block->links = (opcode >> 21 & 7) == 1;
		block->returns = (opcode >> 21 & 7) == 2;
	} else if ((opcode & 0xfffff0ff) == 0xd50330df) {
		block->ending = BARRIER; /* ISB */
	} else if ((opcode & 0xffe0001f) == 0xd4000001) {
		block->ending = SYSCALL;
	}
}
