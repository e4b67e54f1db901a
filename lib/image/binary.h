/* One file in memory and, if it is ELF, what its headers say. */
#ifndef IMAGE_BINARY_H
#define IMAGE_BINARY_H

#include "base/bytes.h"
#include "base/file.h"
#include "base/memory.h"
#include "image/image.h"

#include <gelf.h>

enum { BUILD_ID_BYTES_LIMIT = 64, BINARY_SEGMENT_LIMIT = 1 << 16 };

struct binary {
	char *path; /* NULL if it came from memory */
	uint8_t *bytes;
	size_t size;

	Elf *elf; /* NULL, and the rest zero, if it is not ELF */
	uint16_t type, machine;
	char build_id[2 * BUILD_ID_BYTES_LIMIT + 1]; /* "" if it has none */
	bool debug_only;			     /* its code was stripped out */
	bool has_dwarf, has_symtab, has_compressed_sections;
	bool cut_short;	       /* its section headers lie past its end */
	segment_list segments; /* if `debug_only`, those of the binary that it describes */

	struct mapped_file mapping;
	struct buffer unpacked;
};

/* The path may name an entry of a zip file, "app.apk!/lib/x.so". A name that ends in .xz, .gz or
 * .zst is decompressed. NULL on failure. */
struct binary *binary_open(const char *path, struct error *error);

/* Takes over the buffer. */
struct binary *binary_from_buffer(struct buffer *bytes);

void binary_free(struct binary *binary); /* accepts NULL */

/* The first section with this name, or NULL. */
Elf_Scn *binary_section(Elf *elf, const char *name, GElf_Shdr *header);
const char *binary_section_name(Elf *elf, const GElf_Shdr *header); /* "" if damaged */

/* The bytes of the first section with this name, or NULL. */
const Elf_Data *binary_section_data(Elf *elf, const char *name);

/* Empty if `data` is NULL, or has no bytes. */
struct cursor binary_cursor(const Elf_Data *data);

/* One from a section with or without addends; false after the last. `data` may be NULL. */
bool binary_relocation(Elf_Data *data, int index, GElf_Rela *relocation);

#endif
