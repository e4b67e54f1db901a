#include "decode/replay/file_walk.h"

#include "image/binary.h"

struct opencsd_walker *file_walker_new(void)
{
	struct unit unit = unit_default(0, PROTOCOL_ETMV4);

	unit.idr2 = 0;
	return opencsd_walker_new(&unit);
}

bool file_walk_isa(struct image *image, bool thumb, enum isa *isa)
{
	uint16_t machine = image_elf(image) ? image_binary(image)->machine : EM_NONE;

	*isa = thumb ? ISA_T32 : ISA_A32;
	if (machine == EM_AARCH64)
		*isa = ISA_A64;
	return machine == EM_AARCH64 || machine == EM_ARM;
}

bool file_walk_block(struct opencsd_walker *walker, const struct file_location *at,
		     struct opencsd_block *block, uint64_t *offset)
{
	struct code code;

	if (!image_code_at_vaddr(at->image, at->vaddr, &code))
		return false;
	*offset = code.offset + (at->vaddr - code.start);
	opencsd_walk(walker, &code, at->vaddr, at->isa, block);
	return true;
}

bool file_walk_pass(struct file_location *at, const struct opencsd_block *block, bool taken)
{
	if (!taken || !block->is_branch) {
		at->vaddr += block->size;
		return true;
	}
	at->vaddr = block->target;
	at->isa = block->target_isa;
	return !block->indirect;
}
