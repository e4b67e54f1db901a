/* Names for stretches of an image. Once finished, a table may be read by several threads. */
#ifndef SYMBOL_TABLE_H
#define SYMBOL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol {
	uint64_t start, size; /* a file offset, unless the table's owner says otherwise */
	const char *name;     /* mangled; lives as long as the table */
	bool stub;            /* a PLT entry, named "function@plt" */
	uint8_t rank;         /* of several symbols at one place, the highest is kept */
};

struct symbol_table;

/* The innermost symbol that holds `place`, or NULL. The table may be NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t place);

#endif
