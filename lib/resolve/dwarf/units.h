/* The compilation units of one image, found by file offset and decoded when asked for.
 *
 * Decoding is costly in memory: libdw keeps every line table that it reads, and a kernel has
 * millions of rows. So all images share one budget. When it is spent, every
 * file is suspended, the units that gave frames shrink to those, and the rest are dropped, to be
 * decoded again if need be. Not thread-safe. */
#ifndef RESOLVE_DWARF_UNITS_H
#define RESOLVE_DWARF_UNITS_H

#include "resolve/dwarf/unit.h"

/* A stretch of file offsets that one unit describes. */
struct unit_claim {
	uint64_t start, end;
	size_t unit;
};

/* Set the first three, and zero the rest. */
struct units {
	struct debug_file *file;
	const struct symbol_table *symbols;
	bool a64;

	VEC(struct cached_unit) all;
	VEC(struct unit_claim) claims; /* in order, without overlap */
	uint32_t with_code;
	struct names names;
	bool suspended;
};

/* The file must be open. */
void units_read(struct units *units);
void units_free(struct units *units);

/* The index of the first claim that ends after the offset. */
size_t units_claim_after(const struct units *units, uint64_t offset);

/* Both are valid until the next call for any image; the texts in them, as long as `units`. The
 * second serves only for lines_frames(). */
struct lines *units_lines(struct units *units, size_t unit);
struct lines *units_frames(struct units *units, size_t unit);

#endif
