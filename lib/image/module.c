#include "image/module.h"

#include "base/bytes.h"
#include "base/number.h"
#include "base/text.h"
#include "image/unpack.h"

enum { ALIGNMENT_LIMIT = 1 << 21, SECTION_GAP = 4096 };

static bool is_code(const GElf_Shdr *header)
{
	return (header->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == (SHF_ALLOC | SHF_EXECINSTR);
}

static uint64_t aligned(uint64_t position, const GElf_Shdr *header)
{
	uint64_t alignment = min_u64(max_u64(header->sh_addralign, 1), ALIGNMENT_LIMIT);

	return (position + alignment - 1) / alignment * alignment;
}

static bool is_in_file(const struct binary *module, const GElf_Shdr *header)
{
	return header->sh_type != SHT_NOBITS && header->sh_size &&
	       header->sh_offset <= module->size &&
	       header->sh_size <= module->size - header->sh_offset;
}

/* The kernel decides the size of these as it loads the module. */
static bool is_trampolines(const char *name)
{
	return strcmp(name, ".plt") == 0 || strcmp(name, ".text.ftrace_trampoline") == 0;
}

/* The kernel places the sections of code in order, those for initialisation elsewhere. */
void module_lay_out(struct binary *module)
{
	enum { BEFORE_TEXT, KNOWN, AFTER_TRAMPOLINES } stage = BEFORE_TEXT;
	VEC(struct segment) elsewhere = {0};
	uint64_t position = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		const char *name;
		bool stays;

		if (!gelf_getshdr(section, &header) || !is_code(&header))
			continue;
		name = binary_section_name(module->elf, &header);
		stays = !text_starts_with(name, ".init");
		position = stays ? aligned(position, &header) : position;
		if (stage == BEFORE_TEXT && strcmp(name, ".text") == 0) {
			module->text_position = position;
			stage = KNOWN;
		} else if (stage == KNOWN && is_trampolines(name)) {
			stage = AFTER_TRAMPOLINES;
		}
		if (is_in_file(module, &header)) {
			struct segment segment = {header.sh_offset,
						  position - module->text_position, header.sh_size,
						  true};

			if (stage == KNOWN && stays) {
				VEC_PUSH(&module->segments, segment);
				module->resident_size = segment.vaddr + segment.size;
			} else {
				VEC_PUSH(&elsewhere, segment);
			}
		}
		position += stays ? min_u64(header.sh_size, module->size) : 0;
	}
	position = module->resident_size;
	VEC_EACH (segment, &elsewhere) {
		segment->vaddr = (position / SECTION_GAP + 1) * SECTION_GAP;
		position = segment->vaddr + segment->size;
		VEC_PUSH(&module->segments, *segment);
	}
	VEC_FREE(&elsewhere);
}

/* A branch holds its distance in `bits` bits, in units of `1 << scale` bytes. */
struct branch_form {
	uint16_t machine, relocation;
	uint8_t bits, scale, shift;
	bool thumb;
};

enum { A64_BRANCH = 0x14000000, ARM_THUMB_CALL = 10 };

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
	const uint32_t plain = A64_BRANCH;

	if (form->machine == EM_ARM)
		distance -= form->thumb ? 4 : 8; /* how far ahead the program counter reads */
	if (store_distance(form, at, distance) || form->machine == EM_ARM)
		return;
	/* Too short a branch becomes a long one: still lost if taken, and a mismatch if not. */
	memcpy(at, &plain, sizeof plain);
	store_distance(&forms[0], at, distance);
}

struct relocator {
	const struct binary *module;
	const struct module_links *links;
	uint8_t *copy;
	Elf_Data *symbols;
	size_t names; /* the symbols' string table */
};

static int compare_offsets(const void *offset, const void *segment)
{
	return COMPARE(*(const uint64_t *)offset, ((const struct segment *)segment)->offset);
}

static const struct segment *segment_of(const struct binary *module, size_t section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(module->elf, section), &header) || !is_code(&header) ||
	    !is_in_file(module, &header))
		return NULL;
	return bsearch(&header.sh_offset, module->segments.items, module->segments.count,
		       sizeof(struct segment), compare_offsets);
}

static bool locate(const struct relocator *relocator, size_t index, uint64_t *vaddr)
{
	const struct module_links *links = relocator->links;
	const struct segment *segment;
	const char *name;
	GElf_Sym symbol;

	if (!gelf_getsym(relocator->symbols, (int)index, &symbol))
		return false;
	if (symbol.st_shndx == SHN_UNDEF) {
		name = elf_strptr(relocator->module->elf, relocator->names, symbol.st_name);
		return name && links->locate && links->locate(links->context, name, vaddr);
	}
	segment = segment_of(relocator->module, symbol.st_shndx);
	if (!segment || segment->vaddr >= links->limit)
		return false;
	*vaddr = segment->vaddr + symbol.st_value;
	return true;
}

/* A target out of reach is called through a trampoline that the kernel put we know not where. */
static void relocate_branch(const struct relocator *relocator, const struct segment *code,
			    const GElf_Rela *relocation, bool has_addend)
{
	const struct branch_form *form =
		form_of(relocator->module->machine, GELF_R_TYPE(relocation->r_info));
	uint64_t place = code->vaddr + relocation->r_offset, target, addend;
	uint8_t *at;

	if (!form || code->size < sizeof(uint32_t) ||
	    relocation->r_offset > code->size - sizeof(uint32_t))
		return;
	at = relocator->copy + code->offset + relocation->r_offset;
	addend = has_addend ? (uint64_t)relocation->r_addend : stored_distance(form, load_u32(at));
	if (!locate(relocator, GELF_R_SYM(relocation->r_info), &target) ||
	    !store_distance(form, at, target + addend - place))
		lead_nowhere(form, at, relocator->links->nowhere - place);
}

static void relocate_section(struct relocator *relocator, Elf_Scn *section, const GElf_Shdr *header)
{
	const struct segment *code = segment_of(relocator->module, header->sh_info);
	Elf_Scn *symbols = elf_getscn(relocator->module->elf, header->sh_link);
	bool has_addend = header->sh_type == SHT_RELA;
	GElf_Shdr symbols_header;
	GElf_Rela relocation;
	Elf_Data *data;

	if (!code || !gelf_getshdr(symbols, &symbols_header))
		return;
	relocator->symbols = elf_getdata(symbols, NULL);
	relocator->names = symbols_header.sh_link;
	data = elf_getdata(section, NULL);
	for (int i = 0; binary_relocation(data, i, &relocation); i++)
		relocate_branch(relocator, code, &relocation, has_addend);
}

uint8_t *module_relocate(const struct binary *module, const struct module_links *links)
{
	struct relocator relocator = {.module = module, .links = links};
	uint64_t size = 1;
	GElf_Shdr header;

	VEC_EACH (segment, &module->segments)
		size = max_u64(size, segment->offset + segment->size);
	relocator.copy = must_memdup(module->bytes, size);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			relocate_section(&relocator, section, &header);
	return relocator.copy;
}

bool module_is_named(const char *path)
{
	const char *suffix = unpack_suffix(path);
	const size_t length = suffix ? (size_t)(suffix - path) : strlen(path);

	return length >= strlen(".ko") && text_starts_with(path + length - strlen(".ko"), ".ko");
}
