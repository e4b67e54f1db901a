/* The alias depends on the kernel's release and configuration, and kallsyms seldom names the
 * trampoline, so both are read from the code of arch/arm64/kernel/entry.S:
 *
 * - The trampoline starts with the only vector tables that switch TTBR1_EL1. Its exit follows them.
 * - The return to user space saves a register in FAR_EL1, builds a constant and branches. The
 *   constant is the alias of the trampoline's start or, if VBAR_EL1 is set next, of its exit. */
#include "maps/kpti.h"

#include "base/bytes.h"

enum { VECTOR_SIZE = 0x80, FROM_EL0 = 0x400, TABLE_SIZE = 0x800, RETURN_WORDS = 16 };

#define REGISTER_BITS 0x1fU
#define MSR_TPIDRRO_EL0_X30 0xd51bd07eU
#define MRS_X30_TTBR1_EL1 0xd538203eU
#define MSR_VBAR_EL1_X30 0xd518c01eU
#define MSR_FAR_EL1 0xd5186000U

static bool is_trampoline_table(const uint8_t *table)
{
	if (load_u32(table + FROM_EL0) != MSR_TPIDRRO_EL0_X30)
		return false;
	for (size_t at = FROM_EL0; at < FROM_EL0 + VECTOR_SIZE; at += 4)
		if (load_u32(table + at) == MRS_X30_TTBR1_EL1)
			return true;
	return false;
}

/* Sets `address`, and `size` to that of the tables. */
static void find_tables(const struct binary *binary, const struct segment *segment,
			struct trampoline *found)
{
	for (uint64_t at = -segment->vaddr % TABLE_SIZE; at + TABLE_SIZE <= segment->size;
	     at += TABLE_SIZE) {
		if (is_trampoline_table(binary->bytes + segment->offset + at)) {
			found->size += TABLE_SIZE;
			found->address = segment->vaddr + at + TABLE_SIZE - found->size;
		} else if (found->size) {
			return;
		}
	}
}

/* Runs a 64-bit MOVN, MOVZ or MOVK. False for any other instruction. */
static bool move_wide(uint32_t opcode, uint64_t *value)
{
	enum { MOVN = 0x125, MOVZ = 0x1a5, MOVK = 0x1e5 };
	const uint32_t shift = 16 * (opcode >> 21 & 3), kind = opcode >> 23;
	const uint64_t field = (uint64_t)(opcode >> 5 & 0xffff) << shift;

	if (kind == MOVK)
		*value = (*value & ~(UINT64_C(0xffff) << shift)) | field;
	else if (kind == MOVN || kind == MOVZ)
		*value = kind == MOVN ? ~field : field;
	return kind == MOVK || kind == MOVN || kind == MOVZ;
}

/* The alias that the instructions after a write of FAR_EL1 build, or 0. */
static uint64_t alias_built_by(const uint8_t *code, uint64_t tables_size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < RETURN_WORDS; i++) {
		const uint32_t opcode = load_u32(code + 4 * i);

		if (move_wide(opcode, &value) || !value)
			continue;
		if (value >> 52 != 0xfff || value % TABLE_SIZE)
			return 0;
		return opcode == MSR_VBAR_EL1_X30 ? value - tables_size : value;
	}
	return 0;
}

static void find_alias(const struct binary *binary, const struct segment *segment,
		       struct trampoline *found)
{
	const uint8_t *code = binary->bytes + segment->offset;

	for (uint64_t at = 0; !found->alias && at / 4 + RETURN_WORDS <= segment->size / 4; at += 4)
		if ((load_u32(code + at) & ~REGISTER_BITS) == MSR_FAR_EL1)
			found->alias = alias_built_by(code + at, found->size);
}

bool kpti_find_trampoline(const struct binary *binary, struct trampoline *trampoline)
{
	struct trampoline found = {0};

	if (!binary || binary->machine != EM_AARCH64)
		return false;
	VEC_EACH (segment, &binary->segments)
		if (segment->exec && !found.size)
			find_tables(binary, segment, &found);
	VEC_EACH (segment, &binary->segments)
		if (segment->exec && found.size)
			find_alias(binary, segment, &found);
	found.size += TABLE_SIZE; /* room for the exit */
	if (!found.alias || found.alias + found.size < found.alias)
		return false;
	*trampoline = found;
	return true;
}
