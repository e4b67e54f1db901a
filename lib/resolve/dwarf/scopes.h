/* The functions of one compilation unit and what was inlined into them, by file offset. */
#ifndef RESOLVE_DWARF_SCOPES_H
#define RESOLVE_DWARF_SCOPES_H

#include "image/symbol/table.h"
#include "record/function.h"
#include "resolve/dwarf/paths.h"
#include "resolve/dwarf/sections.h"

#define NO_SCOPE UINT32_MAX

struct scope {
	struct lines_scope source; /* `parent` is an index of the unit's scopes */
	uint32_t function;	   /* the outermost scope */
	uint32_t depth;
	uint64_t entry; /* of a function */
	bool returns;
};

/* An empty span shows where a scope has a statement but no code. */
struct scope_span {
	uint64_t start, end;
	uint32_t scope;
};

/* A scope that the compiler made up and did not declare, and its first row in the line table. */
struct undeclared {
	uint64_t offset;
	uint32_t view; /* which of the rows at that offset, from 0 */
	uint32_t scope;
};

struct scopes {
	VEC(struct scope) all;	      /* parents first */
	VEC(struct scope_span) spans; /* by start */
	VEC(struct undeclared) undeclared;
	/* Where the last call of scopes_seek() left off. */
	VEC(struct scope_span) open;
	size_t next;
};

void scopes_read(struct scopes *scopes, Dwarf_Die *unit, const struct sections *sections,
		 const struct symbol_table *symbols, struct paths *paths);
void scopes_free(struct scopes *scopes);

/* The innermost scope at an offset, or NO_SCOPE. Lowers `end` to where that may change. Offsets
 * must not decrease from one call to the next. */
uint32_t scopes_seek(struct scopes *scopes, uint64_t offset, uint64_t *end);

/* Whether the next function after the offset last sought has its entry at this one. */
bool scopes_entered(const struct scopes *scopes, uint64_t offset);

/* The scope of a statement that has no code, at the offset last sought; or NO_SCOPE. `innermost`
 * is that of the instruction there, which may well belong to another statement. */
uint32_t scopes_of_statement(const struct scopes *scopes, uint32_t innermost, uint64_t offset,
			     const char *file, uint32_t line);

#endif
