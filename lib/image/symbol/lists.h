/* Symbols in text files, by run-time address. A line that is not understood is skipped. */
#ifndef IMAGE_SYMBOL_LISTS_H
#define IMAGE_SYMBOL_LISTS_H

#include "base/error.h"
#include "image/symbol/table.h"

enum { SYMBOL_LIST_LIMIT = 256 << 20 }; /* bytes in one file */

enum symbol_list {
	LIST_KALLSYMS, /* "ADDRESS TYPE NAME [MODULE]", as in /proc/kallsyms and System.map */
	LIST_PERF_MAP, /* "ADDRESS SIZE NAME", as a JIT compiler writes perf-PID.map */
};

/* A sorted table, or NULL on failure. */
struct symbol_table *symbol_list_read(enum symbol_list list, const char *path, struct error *error);
struct symbol_table *symbol_list_parse(enum symbol_list list, const char *text, size_t length);

/* The file of --kallsyms, for which it is a failure to have no symbol. */
struct symbol_table *symbol_list_read_kallsyms(const char *path, struct error *error);

#endif
