/* Tables for people: cells aligned to the right, and then a name that is made to fit the line. */
#ifndef AGGREGATE_FORMAT_TEXT_TABLE_H
#define AGGREGATE_FORMAT_TEXT_TABLE_H

#include "aggregate/format/namer.h"

enum { TEXT_TABLE_COLUMNS = 8 };

struct text_row {
	const char *cells[TEXT_TABLE_COLUMNS];
	const char *name, *where;
};

struct text_table {
	const struct format_job *job;
	struct namer *namer;
	VEC(struct text_row) rows; /* the first is the heading */
	struct text_row next;
	size_t column;
	size_t widths[TEXT_TABLE_COLUMNS]; /* may be given a least value */
};

struct text_table text_table_new(const struct format_job *job, struct namer *namer);

/* A row is its cells, and then its name, which "(where)" follows unless that is NULL. */
void text_table_cell(struct text_table *table, const char *format, ...) PRINTF_LIKE(2);
void text_table_name(struct text_table *table, const char *name, const char *where);

/* Prints and frees it. `wanted_rows` counts those that were not added too, but not the heading. */
void text_table_print(struct text_table *table, uint64_t wanted_rows);

#endif
