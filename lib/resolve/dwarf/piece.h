/* Gathers rows into `function` records that are contiguous, bounded in size and complete. */
#ifndef RESOLVE_DWARF_PIECE_H
#define RESOLVE_DWARF_PIECE_H

#include "image/symbol/table.h"
#include "record/source_lines.h"
#include "resolve/dwarf/scopes.h"

enum { PIECE_BYTE_LIMIT = 1 << 17 }; /* of code in a row; a record has less than twice this */

/* Set the first group of members and zero the rest. */
struct pieces {
	struct lines *lines; /* gets the records */
	const struct scopes *scopes;
	struct image *image;
	const struct symbol_table *symbols;
	uint32_t unit;
	uint32_t gcc_version;
	bool gcc, a64;

	struct lines_function open; /* its rows have the unit's indices for scopes */
	uint32_t function;	    /* its scope, or NO_SCOPE */
	struct table used;
	size_t text_size;
};

/* `row->scope` is an index of the unit's scopes, or NO_SCOPE. Offsets must not decrease, and a row
 * of size 0 must be followed by another of the same function at the same offset. */
void pieces_add(struct pieces *pieces, uint64_t offset, const struct lines_row *row);
void pieces_finish(struct pieces *pieces);

#endif
