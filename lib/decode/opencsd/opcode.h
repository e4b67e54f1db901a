/* What OpenCSD 1.3.3 does not know or does not tell about an instruction. A 32-bit T32 opcode has
 * its first halfword on top. */
#ifndef DECODE_OPENCSD_OPCODE_H
#define DECODE_OPENCSD_OPCODE_H

#include "arm/a64.h"
#include "decode/opencsd/walker.h"

uint32_t opcode_load(const uint8_t *bytes, enum isa isa);

/* A64's UDF, which is what zeros in a dump look like. */
static inline bool opcode_is_undefined(uint32_t opcode, enum isa isa)
{
	return isa == ISA_A64 && a64_classify(opcode, false).class == A64_UNDEFINED;
}

/* If it is a branch that is newer than the library, describes it as the end of `block`. */
bool opcode_newer_branch(uint32_t opcode, uint64_t address, enum isa isa, bool m_profile,
			 struct opencsd_block *block);

/* For an indirect branch in A32 or T32. */
bool opcode_returns_from_exception(uint32_t opcode, enum isa isa);

/* The instruction set at the target of a direct branch. */
enum isa opcode_target_isa(uint32_t opcode, enum isa isa);

/* How many of the following instructions an IT makes conditional; 0 for any other T32 opcode. */
unsigned opcode_it_length(uint32_t opcode);

#endif
