#include "resolve/llvm/call_probes.h"

#include "arm/a64.h"
#include "base/number.h"
#include "resolve/llvm/probe_section.h"

/* The fields of a discriminator that numbers a call: LLVM's PseudoProbeDwarfDiscriminator. */
enum {
	MARK = 0x7,
	ID_SHIFT = 3,
	WIDE_ID = 0xffff,
	NARROW_ID = 0x1fff,
	HAS_BASE_DISCRIMINATOR = 1 << 28, /* in the top bits of the wide id */
};

struct known_scope {
	struct {
		const char *name;
		uint32_t parent, site;
	} key;
	uint32_t index;
};

struct recovery {
	const struct call_probe_sources *sources;
	struct probed_function *function;
	struct table scopes;
};

/* 0 if it numbers no call. */
static uint32_t call_id(uint32_t discriminator)
{
	if ((discriminator & MARK) != MARK)
		return 0;
	return discriminator >> ID_SHIFT &
	       (discriminator & HAS_BASE_DISCRIMINATOR ? NARROW_ID : WIDE_ID);
}

static const struct probe_descriptor *descriptor_named(const struct recovery *recovery,
						       const char *name)
{
	return name ? table_find(recovery->sources->descriptors, &(uint64_t){probe_guid(name)})
		    : NULL;
}

static struct known_scope *know_scope(struct recovery *recovery, const struct probe_scope *scope,
				      uint32_t index, bool *added)
{
	struct known_scope wanted = {.key = {scope->name, scope->parent, scope->site}};
	struct known_scope *known = table_add(&recovery->scopes, &wanted.key, added);

	if (*added)
		known->index = index;
	return known;
}

/* An inlined function whose blocks were all optimised away has no scope yet. */
static uint32_t inlined_scope(struct recovery *recovery, const struct probe_scope *scope)
{
	bool added;
	uint32_t next = (uint32_t)recovery->function->scopes.count;
	uint32_t index = know_scope(recovery, scope, next, &added)->index;

	if (added)
		VEC_PUSH(&recovery->function->scopes, *scope);
	return index;
}

static void recover_at(struct recovery *recovery, uint32_t at)
{
	struct lines_frame frames[LINES_DEPTH_LIMIT];
	struct probed_function *function = recovery->function;
	size_t count = debug_info_frames(recovery->sources->dwarf, function->start + at, frames,
					 COUNT_OF(frames));
	uint32_t scope = 0;

	if (!count || !call_id(frames[0].discriminator) || !frames[count - 1].name ||
	    strcmp(frames[count - 1].name, function->scopes.items[0].name) != 0)
		return;
	for (size_t i = count - 1; i--;) {
		const struct probe_descriptor *callee = descriptor_named(recovery, frames[i].name);
		uint32_t site = call_id(frames[i + 1].discriminator);

		if (!callee || !site)
			return;
		scope = inlined_scope(
			recovery,
			&(struct probe_scope){callee->name, callee->checksum, scope, site});
	}
	VEC_PUSH(&function->probes, (struct probe){at, scope, call_id(frames[0].discriminator), 0,
						   PROBE_RECOVERED_CALL});
}

/* The instructions around a call share its discriminator, a jump to the code after it too. */
static bool may_be_call(const struct recovery *recovery, uint32_t at, uint32_t opcode)
{
	const struct probed_function *function = recovery->function;
	struct a64_instruction instruction = a64_classify(opcode, false);

	if (instruction.class != A64_BRANCH)
		return false;
	if (instruction.branch != BRANCH_JUMP)
		return branch_links(instruction.branch) ||
		       instruction.branch == BRANCH_INDIRECT_JUMP;
	uint64_t target = function->start + at + (uint64_t)(int64_t)instruction.displacement;
	const struct symbol *symbol = symbol_table_find(recovery->sources->symbols, target);

	return target - function->start >= function->size &&
	       (!symbol || (symbol->start == target && !text_ends_with(symbol->name, ".cold")));
}

static bool has_call_probes(const struct probed_function *function)
{
	VEC_EACH (probe, &function->probes)
		if (probe->kind != PROBE_BLOCK)
			return true;
	return false;
}

void call_probes_recover(const struct call_probe_sources *sources, struct probed_function *function)
{
	struct recovery recovery = {sources, function, TABLE_OF(struct known_scope)};
	struct code code;
	uint64_t vaddr;
	bool added;

	if (has_call_probes(function) || !image_vaddr(sources->image, function->start, &vaddr) ||
	    !image_code_at_vaddr(sources->image, vaddr, &code) || !code.bytes)
		return;
	const uint8_t *bytes = code.bytes + (vaddr - code.start);
	uint64_t size = min_u64(function->size, code.size - (vaddr - code.start));

	for (uint32_t i = 1; i < function->scopes.count; i++)
		know_scope(&recovery, &function->scopes.items[i], i, &added);
	for (uint64_t at = 0; at + 4 <= size; at += 4)
		if (may_be_call(&recovery, (uint32_t)at, load_u32(bytes + at)))
			recover_at(&recovery, (uint32_t)at);
	table_free(&recovery.scopes);
}
