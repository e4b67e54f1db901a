/* The `function` record: where a stretch of one function's code came from. It holds no counts. */
#ifndef RECORD_FUNCTION_H
#define RECORD_FUNCTION_H

#include "base/names.h"
#include "record/writer.h"

enum { LINES_DEPTH_LIMIT = 256 }; /* of inlining */

/* A function, or one inlined copy of a function. */
struct lines_scope {
	const char *name; /* the linkage name if there is one; NULL for code outside any function */
	const char *file; /* where it is declared, or NULL */
	uint32_t line;	  /* 0 if unknown */
	uint32_t id;	  /* the same in all of the function's records; 0 for the function itself */
	uint32_t parent;  /* an index, less than this scope's own */
	uint32_t call_line, call_discriminator;
	const char *call_file;
};

/* A row of size 0 marks where a statement begins that has no instruction of its own there. */
struct lines_row {
	uint32_t at, size; /* in bytes, from the record's start */
	uint32_t scope;	   /* an index */
	uint32_t line, discriminator;
	bool statement;
	const char *file; /* or NULL */
};

struct lines_function {
	uint64_t entry, start; /* file offsets */
	uint32_t size;
	uint32_t unit;
	const char *symbol;   /* NULL if it is the name */
	bool gcc;	      /* which decides what discriminators and statements mean */
	uint32_t gcc_version; /* the major number, or 0 if unknown */
	bool returns;	      /* a value, and ends by doing so */
	VEC(struct lines_scope) scopes;
	VEC(struct lines_row) rows; /* in order of `at`; they do not overlap */
	VEC(uint32_t) conditionals; /* like `at`, for each conditional branch */
};

/* Texts are shared through `names`. The function needs freeing after a failure too. */
int lines_function_read(const struct record *record, struct names *names,
			struct lines_function *function, struct error *error);
void lines_function_write(const struct lines_function *function, uint64_t image,
			  struct writer *writer);
void lines_function_free(struct lines_function *function);

/* A scope's linkage name. GCC's DWARF has none for a local C++ function, so that is its symbol. */
const char *lines_scope_name(const struct lines_function *function,
			     const struct lines_scope *scope);

/* The row of the instruction at a file offset, or NULL. */
const struct lines_row *lines_function_row(const struct lines_function *function, uint64_t offset);

/* The index of the first row that begins after a file offset. */
size_t lines_function_row_after(const struct lines_function *function, uint64_t offset);

#endif
