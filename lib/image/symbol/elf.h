/* The symbols of code in an ELF file. */
#ifndef IMAGE_SYMBOL_ELF_H
#define IMAGE_SYMBOL_ELF_H

#include <gelf.h>
#include <stdbool.h>

struct elf_symbols {
	/* The current one. */
	GElf_Sym symbol;
	const char *name;
	uint64_t place; /* its link-time address or, in a module, its file offset */
	uint64_t room;	/* from there to the end of its section */

	Elf *layout;
	Elf_Data *data, *names;
	int next;
	bool relocatable, arm;
	size_t section;
	GElf_Shdr header;
};

/* Reads the table of this type, SHT_SYMTAB or SHT_DYNSYM, if `elf` has one; it may be NULL.
 * `layout` is the file whose offsets a module's symbols should have: itself, unless it is a
 * separate debug file. */
void elf_symbols_open(struct elf_symbols *symbols, Elf *elf, Elf *layout, uint32_t type);

/* Skips data, undefined symbols and the assembler's own. */
bool elf_symbols_next(struct elf_symbols *symbols);

#endif
