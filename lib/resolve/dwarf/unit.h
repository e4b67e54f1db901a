/* Decodes one compilation unit: joins its line table with its scopes. */
#ifndef RESOLVE_DWARF_UNIT_H
#define RESOLVE_DWARF_UNIT_H

#include "image/symbol/table.h"
#include "record/source_lines.h"
#include "resolve/dwarf/file.h"

struct unit_code {
	uint64_t start, end; /* file offsets */
};

struct debug_unit {
	Dwarf_Die die; /* valid while its file is not suspended */
	uint32_t number;
	VEC(struct unit_code) code; /* in order, never empty, and claimed by no other unit */
	struct lines *lines;	    /* NULL until it is decoded */
};

/* Gives the unit at least one function, if need be one without rows. Its texts go to `names`.
 * Returns the number of rows in its line table. */
size_t debug_unit_decode(struct debug_unit *unit, struct debug_file *file,
			 const struct symbol_table *symbols, struct names *names, bool a64);

#endif
