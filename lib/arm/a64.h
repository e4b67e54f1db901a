/* The A64 instructions that have an atom. */
#ifndef ARM_A64_H
#define ARM_A64_H

#include "record/counted.h"

enum a64_class {
	A64_PLAIN,
	A64_BRANCH,
	A64_WAYPOINT,  /* has an atom, and falls through */
	A64_UNDEFINED, /* what zeroed memory and much data look like; it cannot have run */
};

struct a64_instruction {
	enum a64_class class;
	enum branch_kind branch;
	int32_t displacement; /* bytes from a direct branch to its target */
};

/* `waits_have_atoms`: the trace unit gives WFI, WFE, WFIT and WFET one. */
struct a64_instruction a64_classify(uint32_t opcode, bool waits_have_atoms);

/* A quick test that passes all but plain instructions, and few of those. */
static inline bool a64_may_end_block(uint32_t opcode)
{
	return (opcode & 0x1c000000) == 0x14000000 || opcode < 0x10000;
}

#endif
