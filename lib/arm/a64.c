#include "arm/a64.h"

/* The first row that matches decides. */
static const struct {
	uint32_t mask, value;
	enum branch_kind branch;
	uint8_t lowest_bit, bits; /* of a direct branch's signed offset in words */
	bool newer;
} branches[] = {
	{0xff000000, 0x54000000, BRANCH_CONDITIONAL, 5, 19, false},	/* B.cond, BC.cond */
	{0xfc000000, 0x94000000, BRANCH_CALL, 0, 26, false},		/* BL */
	{0x7e000000, 0x34000000, BRANCH_CONDITIONAL, 5, 19, false},	/* CBZ, CBNZ */
	{0xfc000000, 0x14000000, BRANCH_JUMP, 0, 26, false},		/* B */
	{0x7e000000, 0x36000000, BRANCH_CONDITIONAL, 5, 14, false},	/* TBZ, TBNZ */
	{0xfffffbff, 0xd65f0bff, BRANCH_RETURN, 0, 0, false},		/* RETAA, RETAB */
	{0xfffffbe0, 0xd65f0be0, BRANCH_RETURN, 0, 0, true},		/* RETAxSPPCR */
	{0xfffff000, 0xd65f0000, BRANCH_RETURN, 0, 0, false},		/* RET */
	{0xfefff000, 0xd61f0000, BRANCH_INDIRECT_JUMP, 0, 0, false},	/* BR, BRAx[Z] */
	{0xfefff000, 0xd63f0000, BRANCH_INDIRECT_CALL, 0, 0, false},	/* BLR, BLRAx[Z] */
	{0xfffff3e0, 0xd69f03e0, BRANCH_EXCEPTION_RETURN, 0, 0, false}, /* ERET, ERETAx */
	{0xfffffbff, 0xd6ff03e0, BRANCH_EXCEPTION_RETURN, 0, 0, true},	/* TEXIT */
	{0xffc0001f, 0x5500001f, BRANCH_RETURN, 0, 0, true},		/* RETAxSPPC */
	{0x7e000000, 0x74000000, BRANCH_CONDITIONAL, 5, 9, true},	/* CBcc, CBBcc, CBHcc */
};

static bool is_waypoint(uint32_t opcode, bool wfx_is_p0)
{
	bool is_isb = (opcode & 0xfffff0ff) == 0xd50330df;
	bool is_tstart = (opcode & 0xffffffe0) == 0xd5233060;
	bool is_wfx = (opcode & 0xffffffdf) == 0xd503205f || (opcode & 0xffffffc0) == 0xd5031000;

	return is_isb || is_tstart || (is_wfx && wfx_is_p0);
}

struct a64_instruction a64_classify(uint32_t opcode, bool wfx_is_p0)
{
	if (!a64_may_end_block(opcode))
		return (struct a64_instruction){.class = A64_PLAIN};
	for (size_t i = 0; i < COUNT_OF(branches); i++) {
		unsigned bits = branches[i].bits;
		int32_t words;

		if ((opcode & branches[i].mask) != branches[i].value)
			continue;
		words = bits ? (int32_t)(opcode >> branches[i].lowest_bit << (32 - bits)) >>
					(32 - bits)
			     : 0;
		return (struct a64_instruction){A64_BRANCH, branches[i].branch, 4 * words,
						branches[i].newer};
	}
	if (is_waypoint(opcode, wfx_is_p0))
		return (struct a64_instruction){.class = A64_WAYPOINT};
	return (struct a64_instruction){.class = opcode < 0x10000 ? A64_UNDEFINED : A64_PLAIN};
}

bool a64_is_conditional_branch(uint32_t opcode)
{
	bool always = (opcode & 0xff00000e) == 0x5400000e; /* B.AL, B.NV */

	return a64_classify(opcode, false).branch == BRANCH_CONDITIONAL && !always;
}
