/* Makes a file's debug sections readable for libdw, and places its addresses in the image. */
#ifndef RESOLVE_DWARF_SECTIONS_H
#define RESOLVE_DWARF_SECTIONS_H

#include "base/memory.h"
#include "image/image.h"

#include <gelf.h>

struct code_section {
	uint64_t address, size, offset; /* sorted by `address`, which must be first */
};

struct sections {
	VEC(struct code_section) code; /* by address */
	VEC(Elf_Data *) expanded;
};

/* Expands the sections that zstd compressed, which libelf cannot do. */
void sections_expand(struct sections *sections, Elf *elf);

/* Finds the image's code. If the file is a kernel module's, applies its relocations, so it must
 * have been through libdw, which expands the other compressed sections. */
void sections_place(struct sections *sections, Elf *elf, struct image *image);

/* Before the files that were expanded are closed. */
void sections_free(struct sections *sections);

/* Turns a range of link-time addresses, which may be empty, into file offsets. False for what is
 * not code: linkers leave 0 or -1 in the DWARF of the functions that they discard. */
bool sections_to_offsets(const struct sections *sections, uint64_t *start, uint64_t *end);

/* The contents of a section such as ".debug_line", or NULL. */
Elf_Data *sections_data(Elf *elf, const char *name);

#endif
