/* Names for stretches of an image. A sorted table may be read by several threads. */
#ifndef IMAGE_SYMBOL_TABLE_H
#define IMAGE_SYMBOL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol {
	uint64_t start, size; /* a file offset, unless the table's owner says otherwise */
	const char *name;     /* mangled; lives as long as the table */
	bool stub;	      /* see symbol_is_stub(); a PLT entry is named "function@plt" */
	bool open;	      /* its size is only a bound: it ends where the next one starts */
	uint8_t rank;	      /* of several symbols at one place, the highest is kept */
	bool weak;
};

struct symbol_table;

/* The innermost symbol that holds `place`, or NULL. The table may be NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t place);

struct symbol_run {
	uint64_t start, size;
};

/* The same, and a run of places that have this answer too. The run may be empty. */
const struct symbol *symbol_table_find_run(const struct symbol_table *table, uint64_t place,
					   struct symbol_run *run);

/* A number below symbol_table_count() that no other symbol found in the table has. */
size_t symbol_table_position(const struct symbol_table *table, const struct symbol *found);

/* These three see every symbol that was added, aliases too. The table may be NULL. */
size_t symbol_table_count(const struct symbol_table *table);
const struct symbol *symbol_table_at(const struct symbol_table *table, size_t index);
const struct symbol *symbol_table_named(const struct symbol_table *table, const char *name);

struct symbol_table *symbol_table_new(void);
void symbol_table_free(struct symbol_table *table); /* accepts NULL */

/* The name is not copied; symbol_table_keep() makes one that lasts. */
void symbol_table_add(struct symbol_table *table, struct symbol symbol);
const char *symbol_table_keep(struct symbol_table *table, const char *name, size_t length);

/* Needed between adding and finding. Returns the table, which may be NULL. */
const struct symbol_table *symbol_table_sort(struct symbol_table *table);

#endif
