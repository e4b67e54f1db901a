#include "arm/a64.h"

static const struct {
	uint32_t mask, value;
	enum branch_kind branch;
	uint8_t lowest_bit, bits; /* of a direct branch's signed offset in words */
} branches[] = {
	{0xff000000, 0x54000000, BRANCH_CONDITIONAL, 5, 19},	 /* B.cond, BC.cond */
	{0xfc000000, 0x94000000, BRANCH_CALL, 0, 26},		 /* BL */
	{0x7e000000, 0x34000000, BRANCH_CONDITIONAL, 5, 19},	 /* CBZ, CBNZ */
	{0xfc000000, 0x14000000, BRANCH_JUMP, 0, 26},		 /* B */
	{0x7e000000, 0x36000000, BRANCH_CONDITIONAL, 5, 14},	 /* TBZ, TBNZ */
	{0xfffff000, 0xd65f0000, BRANCH_RETURN, 0, 0},		 /* RET, RETAx, RETAxSPPCR */
	{0xfefff000, 0xd61f0000, BRANCH_INDIRECT_JUMP, 0, 0},	 /* BR, BRAx, BRAxZ */
	{0xfefff000, 0xd63f0000, BRANCH_INDIRECT_CALL, 0, 0},	 /* BLR, BLRAx, BLRAxZ */
	{0xfffff3e0, 0xd69f03e0, BRANCH_EXCEPTION_RETURN, 0, 0}, /* ERET, ERETAx */
	{0xfffffbff, 0xd6ff03e0, BRANCH_EXCEPTION_RETURN, 0, 0}, /* TEXIT */
	{0xffc0001f, 0x5500001f, BRANCH_RETURN, 0, 0},		 /* RETAxSPPC */
	{0x7e000000, 0x74000000, BRANCH_CONDITIONAL, 5, 9},	 /* CBcc, CBBcc, CBHcc */
};

static bool is_waypoint(uint32_t opcode, bool waits_have_atoms)
{
	bool is_isb = (opcode & 0xfffff0ff) == 0xd50330df;
	bool is_tstart = (opcode & 0xffffffe0) == 0xd5233060;
	bool waits = (opcode & 0xffffffdf) == 0xd503205f || (opcode & 0xffffffc0) == 0xd5031000;

	return is_isb || is_tstart || (waits && waits_have_atoms);
}

struct a64_instruction a64_classify(uint32_t opcode, bool waits_have_atoms)
{
	for (size_t i = 0; i < COUNT_OF(branches); i++) {
		unsigned bits = branches[i].bits;
		int32_t words;

		if ((opcode & branches[i].mask) != branches[i].value)
			continue;
		words = bits ? (int32_t)(opcode >> branches[i].lowest_bit << (32 - bits)) >>
					(32 - bits)
			     : 0;
		return (struct a64_instruction){A64_BRANCH, branches[i].branch, 4 * words};
	}
	if (is_waypoint(opcode, waits_have_atoms))
		return (struct a64_instruction){.class = A64_WAYPOINT};
	return (struct a64_instruction){.class = opcode < 0x10000 ? A64_UNDEFINED : A64_PLAIN};
}
