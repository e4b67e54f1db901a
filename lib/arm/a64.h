/* Classifies A64 instructions: the branches, and the others that have an atom in the trace. */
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
	enum branch_kind branch; /* BRANCH_UNKNOWN if it is none */
	int32_t displacement;	 /* bytes from a direct branch to its target */
	bool newer;		 /* a branch that OpenCSD 1.3.3 does not know, and walks through */
};

/* `wfx_is_p0`: the trace unit gives WFI, WFE, WFIT and WFET an atom. */
struct a64_instruction a64_classify(uint32_t opcode, bool wfx_is_p0);

static inline bool a64_is_call(uint32_t opcode)
{
	return branch_links(a64_classify(opcode, false).branch);
}

/* Not B.AL or B.NV, which are conditional only in their encoding. */
bool a64_is_conditional_branch(uint32_t opcode);

/* A quick test that passes all but plain instructions, and few of those. */
static inline bool a64_may_end_block(uint32_t opcode)
{
	return (opcode & 0x1c000000) == 0x14000000 || opcode < 0x10000;
}

#endif
