#include "decode/opencsd/walker.h"

#include "arm/packet.h"
#include "arm/registers.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/table.h"
#include "decode/opencsd/opcode.h"
#include "decode/opencsd/tree.h"

enum { CACHE_BITS = 13, IT_LENGTH_LIMIT = 4 };
enum { ATOM_TAKEN = 0xf7, CONTEXT_AARCH64 = 0x10 };

struct cached_block {
	const uint8_t *bytes;
	uint64_t address;
	uint32_t room;
	enum isa isa;
	struct opencsd_block block;
};

struct opencsd_walker {
	bool wfx_is_p0, m_profile;
	dcd_tree_handle_t tree;
	struct cached_block *cache;
	const struct cached_block *readable; /* all the code that OpenCSD can see, or NULL */
	ocsd_generic_trace_elem range;	     /* the last that it reported */
	uint64_t unreadable;		     /* where it last found no code */
};

struct opencsd_walker *opencsd_walker_new(const struct unit *unit)
{
	struct opencsd_walker *walker = must_calloc(1, sizeof *walker);

	walker->wfx_is_p0 = parser_for(unit).wfx_is_p0;
	walker->m_profile = unit->profile == 'M';
	return walker;
}

void opencsd_walker_free(struct opencsd_walker *walker)
{
	if (!walker)
		return;
	opencsd_tree_free(walker->tree);
	free(walker->cache);
	free(walker);
}

static uint32_t read_code(const void *self, ocsd_vaddr_t address, ocsd_mem_space_acc_t maps,
			  uint32_t wanted, uint8_t *out)
{
	const struct cached_block *code = ((const struct opencsd_walker *)self)->readable;

	(void)maps;
	if (!code || address - code->address >= code->room)
		return 0;
	uint64_t left = code->room - (address - code->address);
	/* It reads four bytes even for a last instruction of two. */
	uint32_t given = (uint32_t)min_u64(wanted, left + (code->isa == ISA_T32 ? 2 : 0));

	memset(out, 0, given);
	memcpy(out, code->bytes + (address - code->address), min_u64(given, left));
	return given;
}

static ocsd_datapath_resp_t take_element(const void *self, ocsd_trc_index_t index, uint8_t id,
					 const ocsd_generic_trace_elem *element)
{
	struct opencsd_walker *walker = (struct opencsd_walker *)self;

	(void)index;
	(void)id;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		walker->range = *element;
	else if (element->elem_type == OCSD_GEN_TRC_ELEM_ADDR_NACC)
		walker->unreadable = element->st_addr;
	return OCSD_RESP_CONT;
}

static void feed(struct opencsd_walker *walker, const uint8_t *bytes, size_t size)
{
	size_t used;

	if (!opencsd_tree_feed(walker->tree, 0, bytes, size, &used))
		fatal("OpenCSD %s rejects sound trace", ocsd_get_version_str());
}

static void start(struct opencsd_walker *walker)
{
	static const uint8_t sync_and_info[] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x00};
	struct opencsd_listener listener = {walker, NULL, take_element, read_code};
	struct unit unit = unit_default(0, PROTOCOL_ETMV4);

	/* ETMv4.4 with 64-bit addresses, and no return stack or speculation to go wrong. */
	unit.idr0 = 0x28000ea1;
	unit.idr1 = 0x4100f440;
	unit.idr2 = 8 | (walker->wfx_is_p0 ? TRCIDR2_WFXMODE : 0);
	walker->tree = opencsd_tree_new(&unit, &listener);
	if (!walker->tree)
		fatal("OpenCSD %s cannot make an ETMv4 decoder", ocsd_get_version_str());
	walker->cache = must_calloc(1 << CACHE_BITS, sizeof *walker->cache);
	feed(walker, sync_and_info, sizeof sync_and_info);
}

/* Each probe brings a context, because that empties OpenCSD's own cache of code. */
static void probe_block(struct opencsd_walker *walker, const struct cached_block *entry)
{
	uint64_t address = entry->address;
	bool thumb = entry->isa == ISA_T32;
	uint8_t trace[11] = {thumb ? 0x86 : 0x85, address >> (thumb ? 1 : 2) & 0x7f,
			     thumb ? address >> 8 & 0xff : address >> 9 & 0x7f};

	for (int i = 2; i < 8; i++)
		trace[i + 1] = (uint8_t)(address >> 8 * i);
	trace[9] = entry->isa == ISA_A64 ? CONTEXT_AARCH64 : 0;
	trace[10] = ATOM_TAKEN;
	walker->readable = entry;
	walker->range.num_instr_range = 0;
	feed(walker, trace, sizeof trace);
}

/* A range has no target, but with the code hidden OpenCSD tells where it wanted to go on. */
static uint64_t probe_target(struct opencsd_walker *walker, enum isa isa)
{
	uint8_t trace[] = {0x81, isa == ISA_A64 ? CONTEXT_AARCH64 : 0, ATOM_TAKEN};

	walker->readable = NULL;
	feed(walker, trace, sizeof trace);
	return isa == ISA_A64 ? walker->unreadable : (uint32_t)walker->unreadable;
}

static enum branch_kind indirect_kind(ocsd_instr_subtype subtype, uint32_t opcode, enum isa isa)
{
	if (subtype == OCSD_S_INSTR_BR_LINK)
		return BRANCH_INDIRECT_CALL;
	if (subtype == OCSD_S_INSTR_V8_ERET ||
	    (isa != ISA_A64 && opcode_returns_from_exception(opcode, isa)))
		return BRANCH_EXCEPTION_RETURN;
	if (subtype == OCSD_S_INSTR_V8_RET || subtype == OCSD_S_INSTR_V7_IMPLIED_RET)
		return BRANCH_RETURN;
	return BRANCH_INDIRECT_JUMP;
}

static void describe_end(struct opencsd_walker *walker, struct cached_block *entry, bool under_it)
{
	const ocsd_generic_trace_elem *range = &walker->range;
	struct opencsd_block *block = &entry->block;
	uint32_t opcode = opcode_load(entry->bytes + block->last, entry->isa);
	bool conditional = range->last_instr_cond || under_it;

	block->has_atom = range->last_i_type != OCSD_INSTR_OTHER;
	block->indirect = range->last_i_type == OCSD_INSTR_BR_INDIRECT;
	block->is_branch = block->indirect || range->last_i_type == OCSD_INSTR_BR;
	if (!block->is_branch)
		return;
	block->links = range->last_i_subtype == OCSD_S_INSTR_BR_LINK;
	/* A short block may lie wholly under an IT that came before it. */
	block->conditional =
		conditional || (entry->isa == ISA_T32 && block->insns <= IT_LENGTH_LIMIT);
	if (block->indirect) {
		block->branch = indirect_kind(range->last_i_subtype, opcode, entry->isa);
		return;
	}
	block->branch = conditional ? BRANCH_CONDITIONAL : BRANCH_JUMP;
	if (block->links)
		block->branch = BRANCH_CALL;
	block->target_isa = opcode_target_isa(opcode, entry->isa);
	block->target = probe_target(walker, entry->isa);
}

/* Goes over OpenCSD's range again, for the branches that it walks through. */
static void find_block(struct opencsd_walker *walker, struct cached_block *entry)
{
	struct opencsd_block *block = &entry->block;
	uint32_t it_until = 0; /* the number of the last instruction under an IT */

	probe_block(walker, entry);
	while (block->insns < walker->range.num_instr_range) {
		const uint8_t *bytes = entry->bytes + block->size;
		uint32_t left = entry->room - block->size;

		if (left < 2 || left < opencsd_instruction_size(bytes, entry->isa))
			return;
		uint32_t opcode = opcode_load(bytes, entry->isa);

		block->undefined = opcode_is_undefined(opcode, entry->isa);
		if (block->undefined)
			return;
		block->last = block->size;
		block->size += opencsd_instruction_size(bytes, entry->isa);
		block->insns++;
		block->newer = opcode_newer_branch(opcode, entry->address + block->last, entry->isa,
						   walker->m_profile, block);
		if (block->newer)
			return;
		if (entry->isa == ISA_T32 && opcode_it_length(opcode))
			it_until = block->insns + opcode_it_length(opcode);
	}
	if (block->insns)
		describe_end(walker, entry, block->insns <= it_until);
}

void opencsd_walk(struct opencsd_walker *walker, const struct code *code, uint64_t address,
		  enum isa isa, struct opencsd_block *block)
{
	uint64_t into = address - code->start;
	struct cached_block wanted = {
		.bytes = code->bytes + into,
		.address = address,
		.room = (uint32_t)min_u64(code->size - into, OPENCSD_BLOCK_LIMIT),
		.isa = isa,
	};

	if (!walker->tree)
		start(walker);
	struct cached_block *entry = &walker->cache[hash_word(address, CACHE_BITS)];

	if (entry->bytes != wanted.bytes || entry->address != address ||
	    entry->room != wanted.room || entry->isa != isa) {
		*entry = wanted;
		if (address % (isa == ISA_T32 ? 2 : 4) == 0)
			find_block(walker, entry);
	}
	*block = entry->block;
}

uint32_t opencsd_count(const struct code *code, uint64_t address, uint64_t end, enum isa isa,
		       uint32_t *last)
{
	const uint8_t *bytes = code->bytes + (address - code->start);
	uint32_t size = 0, insns = 0;

	for (; size < end - address; insns++) {
		*last = size;
		size += opencsd_instruction_size(bytes + size, isa);
	}
	return size == end - address ? insns : 0;
}

uint32_t opencsd_size(const struct code *code, uint64_t address, uint64_t insns, enum isa isa)
{
	const uint8_t *bytes = code->bytes + (address - code->start);
	uint32_t size = 0;

	while (insns--)
		size += opencsd_instruction_size(bytes + size, isa);
	return size;
}
