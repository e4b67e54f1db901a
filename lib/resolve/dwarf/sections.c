#include "resolve/dwarf/sections.h"

#include "base/number.h"
#include "base/search.h"
#include "base/text.h"
#include "image/binary.h"

#include <zstd.h>

enum {
	COMPRESSION_ZSTD = 2,
	EXPANSION_LIMIT = 1032,	     /* times a debug section's size; libelf's figure for zlib */
	CODE_SIZE_LIMIT = INT32_MAX, /* of one section */
};

static const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	*header = (GElf_Shdr){0};
	return gelf_getshdr(section, header) ? binary_section_name(elf, header) : "";
}

/* GNU tools once marked a compressed ".debug_line" by calling it ".zdebug_line". */
static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = section_name(elf, section, header);

		if (!strcmp(name, wanted) ||
		    (text_starts_with(name, ".zdebug") && *wanted && !strcmp(name + 2, wanted + 1)))
			return section;
	}
	return NULL;
}

static Elf_Data *contents(Elf_Scn *section)
{
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf ? data : NULL;
}

Elf_Data *sections_data(Elf *elf, const char *name)
{
	GElf_Shdr header;

	return contents(find_section(elf, name, &header));
}

static void expand(struct sections *sections, Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	GElf_Chdr compression;
	Elf_Data *data = contents(section);
	size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);

	if (!data || data->d_size < skip || !gelf_getchdr(section, &compression) ||
	    compression.ch_type != COMPRESSION_ZSTD ||
	    compression.ch_size / EXPANSION_LIMIT > data->d_size)
		return;
	void *bytes = must_malloc(compression.ch_size);
	size_t size = ZSTD_decompress(bytes, compression.ch_size, (char *)data->d_buf + skip,
				      data->d_size - skip);

	header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	if (size != compression.ch_size || !gelf_update_shdr(section, header)) {
		free(bytes);
		return;
	}
	data->d_buf = bytes;
	data->d_size = size;
	data->d_type = ELF_T_BYTE;
	VEC_PUSH(&sections->expanded, data);
}

void sections_expand(struct sections *sections, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (text_starts_with(section_name(elf, section, &header), ".debug_") &&
		    header.sh_flags & SHF_COMPRESSED)
			expand(sections, elf, section, &header);
}

/* A module's sections have no addresses yet, so each is given its offset in the image's file. */
static bool place_section(Elf *elf, Elf_Scn *section, struct image *image, bool module,
			  struct code_section *code)
{
	GElf_Shdr header;
	const char *name = section_name(elf, section, &header);

	if (!(header.sh_flags & SHF_EXECINSTR) || !header.sh_size ||
	    header.sh_size > CODE_SIZE_LIMIT)
		return false;
	*code = (struct code_section){.address = header.sh_addr, .size = header.sh_size};
	if (module && elf != image_elf(image) && !find_section(image_elf(image), name, &header))
		return false;
	if (module)
		code->address = code->offset = header.sh_offset;
	return (module || image_offset(image, code->address, &code->offset)) &&
	       max_u64(code->address, code->offset) < UINT64_MAX - code->size;
}

static size_t relocation_size(unsigned machine, unsigned type)
{
	if (machine == EM_AARCH64)
		return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
	if (machine == EM_X86_64)
		return type == R_X86_64_64 ? 8 : type == R_X86_64_32 ? 4 : 0;
	return machine == EM_ARM && type == R_ARM_ABS32 ? 4 : 0;
}

static void relocate(Elf *elf, Elf_Scn *section, unsigned machine, const uint64_t *addresses,
		     size_t section_count)
{
	GElf_Shdr header, target_header;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
		return;
	Elf_Scn *target_section = elf_getscn(elf, header.sh_info);
	Elf_Data *symbols = contents(elf_getscn(elf, header.sh_link));
	Elf_Data *target = contents(target_section);

	if (!target || !strstr(section_name(elf, target_section, &target_header), "debug_"))
		return;
	for (int i = 0; binary_relocation(contents(section), i, &relocation); i++) {
		size_t size = relocation_size(machine, GELF_R_TYPE(relocation.r_info));

		if (size > target->d_size || relocation.r_offset > target->d_size - size ||
		    !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			continue;
		char *at = (char *)target->d_buf + relocation.r_offset;
		uint64_t value = (uint64_t)relocation.r_addend;

		if (header.sh_type == SHT_REL)
			memcpy(&value, at, size);
		value += symbol.st_value +
			 (symbol.st_shndx < section_count ? addresses[symbol.st_shndx] : 0);
		memcpy(at, &value, size);
	}
	/* The addends are overwritten, and the file may be opened again. */
	header.sh_type = header.sh_type == SHT_REL ? SHT_NULL : header.sh_type;
	gelf_update_shdr(section, &header);
}

void sections_place(struct sections *sections, Elf *elf, struct image *image)
{
	GElf_Ehdr header;
	size_t count;
	struct code_section code;

	if (!gelf_getehdr(elf, &header) || elf_getshdrnum(elf, &count))
		return;
	bool module = header.e_type == ET_REL;
	uint64_t *addresses = must_calloc(count, sizeof *addresses);

	for (size_t i = 1; i < count; i++)
		if (place_section(elf, elf_getscn(elf, i), image, module, &code)) {
			addresses[i] = code.address;
			VEC_PUSH(&sections->code, code);
		}
	VEC_SORT(&sections->code, compare_leading_u64);
	for (size_t i = 1; module && i < count; i++)
		relocate(elf, elf_getscn(elf, i), header.e_machine, addresses, count);
	free(addresses);
}

void sections_free(struct sections *sections)
{
	VEC_EACH (data, &sections->expanded) {
		free((*data)->d_buf);
		(*data)->d_buf = NULL;
		(*data)->d_size = 0;
	}
	VEC_FREE(&sections->expanded);
	VEC_FREE(&sections->code);
}

bool sections_to_offsets(const struct sections *sections, uint64_t *start, uint64_t *end)
{
	size_t after;

	VEC_PARTITION(after, code, &sections->code, code->address <= *start);
	if (!after || *end < *start)
		return false;
	const struct code_section *code = &sections->code.items[after - 1];

	if (*start - code->address >= code->size)
		return false;
	*end = code->offset + min_u64(*end - code->address, code->size);
	*start = code->offset + (*start - code->address);
	return true;
}
