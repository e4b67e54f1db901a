#include "decode/replay/a64_code.h"

#include "decode/replay/file_walk.h"

#define A64_NOP 0xd503201fU

bool a64_code_find(struct image *image, uint64_t offset, struct code *code)
{
	enum isa isa;
	uint64_t vaddr;

	return file_walk_isa(image, false, &isa) && isa == ISA_A64 &&
	       image_vaddr(image, offset, &vaddr) && image_code_at_vaddr(image, vaddr, code) &&
	       a64_code_holds(code, offset);
}

bool a64_code_target(const struct code *code, uint64_t offset, uint64_t *target)
{
	struct a64_instruction branch = a64_code_at(code, offset);
	uint64_t vaddr = code->start + (offset - code->offset) + (uint64_t)branch.displacement;

	return branch.class == A64_BRANCH && !branch_is_indirect(branch.branch) &&
	       image_offset(code->image, vaddr, target);
}

uint64_t a64_code_skip_padding(const struct code *code, uint64_t offset, uint64_t limit)
{
	while (offset < limit && a64_code_opcode(code, offset) == A64_NOP)
		offset += A64_SIZE;
	return offset;
}
