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
	Dwarf_Die die;
	uint32_t number;
	VEC(struct unit_code) code; /* in order, never empty, and claimed by no other unit */
	struct lines *lines;	    /* NULL until it is decoded */
	bool written;
};

/* Gives the unit at least one function, if need be one without rows. */
void debug_unit_decode(struct debug_unit *unit, struct debug_file *file,
		       const struct symbol_table *symbols, bool a64);

#endif
