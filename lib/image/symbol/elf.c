#include "image/symbol/elf.h"

#include <string.h>

void elf_symbols_open(struct elf_symbols *symbols, Elf *elf, Elf *layout, uint32_t type)
{
	GElf_Ehdr file;
	GElf_Shdr header;

	*symbols = (struct elf_symbols){0};
	if (!gelf_getehdr(elf, &file))
		return;
	symbols->relocatable = file.e_type == ET_REL;
	symbols->arm = file.e_machine == EM_ARM;
	symbols->layout = symbols->relocatable && layout ? layout : elf;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *names;

		if (!gelf_getshdr(section, &header) || header.sh_type != type)
			continue;
		names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
		if (!names || !names->d_buf || !names->d_size ||
		    ((const char *)names->d_buf)[names->d_size - 1])
			continue;
		symbols->names = names;
		symbols->data = elf_getdata(section, NULL);
		return;
	}
}

static bool is_in_code(struct elf_symbols *symbols)
{
	const size_t section = symbols->symbol.st_shndx;

	if (section == SHN_UNDEF || section >= SHN_LORESERVE)
		return false;
	if (section != symbols->section &&
	    !gelf_getshdr(elf_getscn(symbols->layout, section), &symbols->header))
		symbols->header.sh_flags = 0;
	symbols->section = section;
	return symbols->header.sh_flags & SHF_EXECINSTR;
}

/* "$x" and its like mark where code and data alternate. */
static bool is_label(const char *name)
{
	return !*name || *name == '$' || (name[0] == '.' && name[1] == 'L');
}

bool elf_symbols_next(struct elf_symbols *symbols)
{
	const GElf_Shdr *header = &symbols->header;
	GElf_Sym *symbol = &symbols->symbol;

	while (gelf_getsym(symbols->data, symbols->next++, symbol)) {
		const int type = GELF_ST_TYPE(symbol->st_info);
		const bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
		uint64_t inside;

		if ((!function && type != STT_NOTYPE) || !is_in_code(symbols) ||
		    symbol->st_name >= symbols->names->d_size)
			continue;
		symbols->name = (const char *)symbols->names->d_buf + symbol->st_name;
		if (symbols->arm && function)
			symbol->st_value &= ~UINT64_C(1); /* the Thumb bit */
		inside = symbol->st_value - (symbols->relocatable ? 0 : header->sh_addr);
		if (!symbol->st_name || (!function && is_label(symbols->name)))
			continue;
		symbols->place =
			symbols->relocatable ? header->sh_offset + inside : symbol->st_value;
		symbols->room = inside < header->sh_size ? header->sh_size - inside : 0;
		return true;
	}
	return false;
}
