#include "decode/opencsd/opcode.h"

#include "base/bytes.h"

uint32_t opencsd_instruction_size(const uint8_t *bytes, enum isa isa)
{
	return isa == ISA_T32 && load_u16(bytes) < 0xe800 ? 2 : 4;
}

uint32_t opcode_load(const uint8_t *bytes, enum isa isa)
{
	if (isa != ISA_T32)
		return load_u32(bytes);
	if (opencsd_instruction_size(bytes, isa) == 2)
		return load_u16(bytes);
	return (uint32_t)load_u16(bytes) << 16 | load_u16(bytes + 2);
}

static bool end_in_conditional(struct opencsd_block *block, uint64_t target, enum isa isa)
{
	block->has_atom = block->is_branch = block->conditional = true;
	block->branch = BRANCH_CONDITIONAL;
	block->target = target;
	block->target_isa = isa;
	return true;
}

static bool newer_a64_branch(uint32_t opcode, uint64_t address, struct opencsd_block *block)
{
	struct a64_instruction found = a64_classify(opcode, false);

	if (!found.newer)
		return false;
	if (found.branch == BRANCH_CONDITIONAL)
		return end_in_conditional(block, address + (uint64_t)(int64_t)found.displacement,
					  ISA_A64);
	block->has_atom = block->is_branch = block->indirect = true;
	block->branch = found.branch;
	return true;
}

/* The low-overhead loops of Armv8.1-M. */
static bool loop_branch(uint32_t opcode, uint64_t address, struct opencsd_block *block)
{
	uint32_t distance = (opcode & 0x7fe) << 1 | (opcode >> 10 & 2);

	if ((opcode & 0xff80f001) != 0xf000c001)
		return false;
	if ((opcode & 0x004f0000) == 0x000f0000) /* LE and LETP */
		return end_in_conditional(block, (uint32_t)address + 4 - distance, ISA_T32);
	return end_in_conditional(block, (uint32_t)address + 4 + distance,
				  ISA_T32); /* WLS, WLSTP */
}

bool opcode_newer_branch(uint32_t opcode, uint64_t address, enum isa isa, bool m_profile,
			 struct opencsd_block *block)
{
	if (isa == ISA_A64)
		return newer_a64_branch(opcode, address, block);
	return isa == ISA_T32 && m_profile && loop_branch(opcode, address, block);
}

bool opcode_returns_from_exception(uint32_t opcode, enum isa isa)
{
	if (isa == ISA_T32)
		return (opcode & 0xfff0d000) == 0xf3d08000 || /* SUBS PC, LR and ERET */
		       (opcode & 0xffd00000) == 0xe8100000 || /* RFEDB */
		       (opcode & 0xffd00000) == 0xe9900000;   /* RFEIA */
	return (opcode & 0xfe500000) == 0xf8100000 ||	      /* RFE */
	       (opcode & 0x0fffffff) == 0x0160006e ||	      /* ERET */
	       (opcode & 0x0e508000) == 0x08508000 ||	      /* LDM with PC and ^ */
	       (opcode & 0x0c10f000) == 0x0010f000;	      /* MOVS PC and its kin */
}

enum isa opcode_target_isa(uint32_t opcode, enum isa isa)
{
	if (isa == ISA_A32 && (opcode & 0xfe000000) == 0xfa000000) /* BLX */
		return ISA_T32;
	if (isa == ISA_T32 && (opcode & 0xf800d001) == 0xf000c000)
		return ISA_A32;
	return isa;
}

unsigned opcode_it_length(uint32_t opcode)
{
	if ((opcode & 0xffffff00) != 0xbf00 || !(opcode & 0xf))
		return 0;
	return 4 - (unsigned)__builtin_ctz(opcode);
}
