/* An image's DWARF, opened together with the files that it refers to. */
#ifndef RESOLVE_DWARF_FILE_H
#define RESOLVE_DWARF_FILE_H

#include "base/file.h"
#include "resolve/dwarf/package.h"
#include "resolve/dwarf/sections.h"

#include <elfutils/libdw.h>

struct debug_file {
	struct image *image;
	const char *path;
	Dwarf *dwarf;
	struct sections sections;
	/* What dwz moved out. */
	struct mapped_file shared_file;
	Elf *shared_elf;
	Dwarf *shared;
	/* The file once more, for split DWARF. */
	Elf *skeleton_elf;
	Dwarf *skeletons;
	struct dwarf_package *package;
	bool reopened, sought_package, reported_split;
};

/* NULL, or the problem. The file needs closing either way. */
const char *debug_file_open(struct debug_file *file, struct image *image);
void debug_file_close(struct debug_file *file);

/* Between these two, all that libdw has read of the file is freed, and no entry is valid. */
void debug_file_suspend(struct debug_file *file);
void debug_file_resume(struct debug_file *file);

/* The entry that has a unit's functions: its own, or the one in its .dwo or .dwp file. That
 * is valid until the next call. */
Dwarf_Die debug_file_full_unit(struct debug_file *file, Dwarf_Die *unit);

/* A string attribute, also through the entries that this one refers to; or NULL. */
const char *die_text(Dwarf_Die *die, unsigned name);

#endif
