/* Relocates a module's branches as the kernel's loader does.
 *
 * On arm64, a call that cannot reach its target goes through the module's PLT. The loader fills
 * that in the order in which it applies relocations, so the same order gives the same entries. */
#include "image/module.h"

#include "base/bytes.h"
#include "base/number.h"

/* A branch holds its distance in `bits` bits, in units of `1 << scale` bytes. */
struct branch_form {
	uint16_t machine, relocation;
	uint8_t bits, scale, shift;
	bool thumb;
};

enum { A64_B = 0x14000000, ARM_THUMB_CALL = 10 };

static const struct branch_form forms[] = {
	{EM_AARCH64, R_AARCH64_JUMP26, 26, 2, 0, false},
	{EM_AARCH64, R_AARCH64_CALL26, 26, 2, 0, false},
	{EM_AARCH64, R_AARCH64_CONDBR19, 19, 2, 5, false},
	{EM_AARCH64, R_AARCH64_TSTBR14, 14, 2, 5, false},
	{EM_ARM, R_ARM_PC24, 24, 2, 0, false},
	{EM_ARM, R_ARM_CALL, 24, 2, 0, false},
	{EM_ARM, R_ARM_JUMP24, 24, 2, 0, false},
	{EM_ARM, ARM_THUMB_CALL, 24, 1, 0, true},
	{EM_ARM, R_ARM_THM_JUMP24, 24, 1, 0, true},
};

static const struct branch_form *form_of(uint16_t machine, uint64_t relocation)
{
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if (forms[i].machine == machine && forms[i].relocation == relocation)
			return &forms[i];
	return NULL;
}

/* Thumb scatters the field as S, J1, J2, imm10 and imm11, with I = NOT(J XOR S). */
static uint32_t thumb_field(uint32_t word)
{
	uint32_t sign = word >> 10 & 1;

	return sign << 23 | (~(word >> 29 ^ sign) & 1) << 22 | (~(word >> 27 ^ sign) & 1) << 21 |
	       (word & 0x3ff) << 11 | (word >> 16 & 0x7ff);
}

static uint32_t with_thumb_field(uint32_t word, uint32_t field)
{
	uint32_t sign = field >> 23 & 1;

	return (word & 0xd000f800) | sign << 10 | (~(field >> 22 ^ sign) & 1) << 29 |
	       (~(field >> 21 ^ sign) & 1) << 27 | (field >> 11 & 0x3ff) | (field & 0x7ff) << 16;
}

static uint64_t stored_distance(const struct branch_form *form, uint32_t word)
{
	uint64_t sign = UINT64_C(1) << (form->bits - 1);
	uint64_t field = form->thumb ? thumb_field(word) : word >> form->shift & (2 * sign - 1);

	return ((field ^ sign) - sign) << form->scale;
}

/* False if the branch cannot reach that far. */
static bool store_distance(const struct branch_form *form, uint8_t *at, uint64_t distance)
{
	uint64_t reach = UINT64_C(1) << (form->bits + form->scale - 1);
	uint32_t mask = (UINT32_C(1) << form->bits) - 1;
	uint32_t field = (uint32_t)(distance >> form->scale) & mask;
	uint32_t word = load_u32(at);

	if (distance + reach >= 2 * reach)
		return false;
	word = form->thumb ? with_thumb_field(word, field)
			   : (word & ~(mask << form->shift)) | field << form->shift;
	memcpy(at, &word, sizeof word);
	return true;
}

static void lead_nowhere(const struct branch_form *form, uint8_t *at, uint64_t distance)
{
	const uint32_t plain = A64_B;

	if (form->machine == EM_ARM)
		distance -= form->thumb ? 4 : 8; /* how far ahead the program counter reads */
	if (store_distance(form, at, distance) || form->machine == EM_ARM)
		return;
	/* Too short a branch becomes a long one: still lost if taken, and a mismatch if not. */
	memcpy(at, &plain, sizeof plain);
	store_distance(&forms[0], at, distance);
}

/* adrp x16, 0; add x16, x16, 0; br x16 */
static const uint32_t plt_opcodes[] = {0x90000010, 0x91000210, 0xd61f0200};
static const uint32_t plt_masks[] = {0x9f00001f, 0xffc003ff, 0xffffffff};

bool module_plt_target(const uint8_t *code, uint64_t address, uint64_t *target)
{
	const uint32_t adrp = load_u32(code), add = load_u32(code + 4);
	const uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;

	for (size_t i = 0; i < COUNT_OF(plt_opcodes); i++)
		if ((load_u32(code + 4 * i) & plt_masks[i]) != plt_opcodes[i])
			return false;
	*target = ((address >> 12) + (pages ^ sign) - sign) << 12 | (add >> 10 & 0xfff);
	return true;
}

struct relocator {
	const struct binary *module;
	const struct module_links *links;
	struct linked_module linked;

	/* Of the section in hand. */
	const struct segment *code;
	size_t section;
	bool has_addends;
	Elf_Data *symbols;
	size_t names; /* the symbols' string table */
};

static uint64_t address_of(const struct relocator *relocator, const struct segment *segment)
{
	const struct module_placement *placement = relocator->links->placement;

	if (!segment)
		return MODULE_UNPLACED;
	return placement ? placement->segments[segment - relocator->module->segments.items]
			 : segment->vaddr;
}

static bool locate(const struct relocator *relocator, size_t index, struct plt_entry *found)
{
	const struct module_links *links = relocator->links;
	GElf_Sym symbol;
	uint64_t start;

	if (!gelf_getsym(relocator->symbols, (int)index, &symbol))
		return false;
	found->name = elf_strptr(relocator->module->elf, relocator->names, symbol.st_name);
	if (symbol.st_shndx == SHN_UNDEF)
		return found->name && links->locate &&
		       links->locate(links->context, found->name, &found->target);
	start = address_of(relocator, module_segment(relocator->module, symbol.st_shndx));
	found->target = start + symbol.st_value;
	return start != MODULE_UNPLACED;
}

static bool is_long_branch(const struct relocator *relocator, const GElf_Rela *relocation)
{
	const uint64_t type = GELF_R_TYPE(relocation->r_info);

	return relocator->module->machine == EM_AARCH64 &&
	       (type == R_AARCH64_JUMP26 || type == R_AARCH64_CALL26);
}

/* The loader shares an entry only with the one before it. */
static bool lead_through_plt(struct relocator *relocator, uint8_t *at, uint64_t place,
			     struct plt_entry entry)
{
	const struct module_placement *placement = relocator->links->placement;
	struct linked_module *linked = &relocator->linked;

	if (!placement || placement->plt == MODULE_UNPLACED || !entry.name)
		return false;
	if (!linked->plt.count || linked->plt.items[linked->plt.count - 1].target != entry.target) {
		VEC_PUSH(&linked->plt, entry);
		buffer_append(&linked->plt_code, plt_opcodes, sizeof plt_opcodes);
	}
	return store_distance(&forms[0], at,
			      placement->plt + linked->plt_code.size - sizeof plt_opcodes - place);
}

static void relocate_branch(struct relocator *relocator, const GElf_Rela *relocation)
{
	const struct branch_form *form =
		form_of(relocator->module->machine, GELF_R_TYPE(relocation->r_info));
	const struct segment *code = relocator->code;
	const uint64_t place = address_of(relocator, code) + relocation->r_offset;
	struct plt_entry to;
	uint8_t *at;

	if (!form || code->size < sizeof(uint32_t) ||
	    relocation->r_offset > code->size - sizeof(uint32_t))
		return;
	at = relocator->linked.bytes + code->offset + relocation->r_offset;
	if (locate(relocator, GELF_R_SYM(relocation->r_info), &to)) {
		to.target += relocator->has_addends ? (uint64_t)relocation->r_addend
						    : stored_distance(form, load_u32(at));
		if (store_distance(form, at, to.target - place) ||
		    (is_long_branch(relocator, relocation) &&
		     lead_through_plt(relocator, at, place, to)))
			return;
	}
	lead_nowhere(form, at, relocator->links->nowhere - place);
}

static bool may_need_plt(const struct relocator *relocator, const GElf_Rela *relocation)
{
	GElf_Sym symbol;

	return is_long_branch(relocator, relocation) &&
	       gelf_getsym(relocator->symbols, (int)GELF_R_SYM(relocation->r_info), &symbol) &&
	       symbol.st_shndx != relocator->section;
}

static int compare_relocations(const void *left, const void *right)
{
	const GElf_Rela *a = left, *b = right;

	RETURN_IF_ORDERED(COMPARE(GELF_R_TYPE(a->r_info), GELF_R_TYPE(b->r_info)));
	return a->r_info != b->r_info ? COMPARE(a->r_info, b->r_info)
				      : COMPARE(a->r_addend, b->r_addend);
}

/* The loader gathers those that may need the PLT at the front, from both ends, and sorts them. It
 * never looks at the one where the ends meet, which so stays behind the sorted ones. */
static void order_as_loader(const struct relocator *relocator, GElf_Rela *all, size_t count)
{
	size_t front = 0;

	for (size_t back = count; front + 1 < back;) {
		const GElf_Rela first = all[front];

		if (may_need_plt(relocator, &first)) {
			front++;
		} else if (may_need_plt(relocator, &all[back - 1])) {
			all[front] = all[back - 1];
			all[back - 1] = first;
		} else {
			back--;
		}
	}
	if (front)
		qsort(all, front, sizeof *all, compare_relocations);
}

static void relocate_section(struct relocator *relocator, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *symbols = elf_getscn(relocator->module->elf, header->sh_link);
	VEC(GElf_Rela) all = {0};
	GElf_Shdr symbols_header;
	GElf_Rela relocation;
	Elf_Data *data;

	relocator->section = header->sh_info;
	relocator->code = module_segment(relocator->module, header->sh_info);
	if (address_of(relocator, relocator->code) == MODULE_UNPLACED ||
	    !gelf_getshdr(symbols, &symbols_header))
		return;
	relocator->has_addends = header->sh_type == SHT_RELA;
	relocator->symbols = elf_getdata(symbols, NULL);
	relocator->names = symbols_header.sh_link;
	data = elf_getdata(section, NULL);
	for (int i = 0; binary_relocation(data, i, &relocation); i++)
		VEC_PUSH(&all, relocation);
	order_as_loader(relocator, all.items, all.count);
	VEC_EACH (each, &all)
		relocate_branch(relocator, each);
	VEC_FREE(&all);
}

struct linked_module module_link(const struct binary *module, const struct module_links *links)
{
	struct relocator relocator = {.module = module, .links = links};
	uint64_t size = 1;
	GElf_Shdr header;

	VEC_EACH (segment, &module->segments)
		size = max_u64(size, segment->offset + segment->size);
	relocator.linked.bytes = must_memdup(module->bytes, size);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			relocate_section(&relocator, section, &header);
	return relocator.linked;
}

void linked_module_free(struct linked_module *linked)
{
	free(linked->bytes);
	VEC_FREE(&linked->plt);
	buffer_free(&linked->plt_code);
}
