#include "aggregate/format/text_table.h"

#include "base/number.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/ioctl.h>

enum { WIDTH_WITHOUT_TERMINAL = 160, LEAST_ROOM = 32, GAP = 2 };

/* The terminal's, or $COLUMNS, or else a width that keeps most names whole. */
static size_t text_line_width(const struct format_job *job)
{
	const char *columns = getenv("COLUMNS");
	struct winsize size;
	uint64_t width;

	if (ioctl(fileno(job->file), TIOCGWINSZ, &size) == 0 && size.ws_col)
		return size.ws_col;
	return columns && text_to_number(columns, &width) && width ? width : WIDTH_WITHOUT_TERMINAL;
}

struct text_table text_table_new(const struct format_job *job, struct namer *namer)
{
	return (struct text_table){.job = job, .namer = namer};
}

void text_table_cell(struct text_table *table, const char *format, ...)
{
	char text[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	table->widths[table->column] = max_u64(table->widths[table->column], strlen(text));
	table->next.cells[table->column++] = namer_text(table->namer, text);
}

void text_table_name(struct text_table *table, const char *name, const char *where)
{
	table->next.name = namer_text(table->namer, name);
	table->next.where = where ? namer_text(table->namer, where) : NULL;
	VEC_PUSH(&table->rows, table->next);
	table->next = (struct text_row){0};
	table->column = 0;
}

/* Where both are long, the name and the place each get half of the room. */
static void print_name(const struct text_table *table, const struct text_row *row, size_t room)
{
	const char *where = row->where;

	if (where) {
		room -= strlen("  ()");
		where = namer_fit(table->namer, where, room - min_u64(strlen(row->name), room / 2));
		room -= min_u64(strlen(where), room);
	}
	fputs(namer_fit(table->namer, row->name, room), table->job->file);
	if (where)
		fprintf(table->job->file, "  (%s)", where);
	putc('\n', table->job->file);
}

void text_table_print(struct text_table *table, uint64_t wanted_rows)
{
	size_t width = text_line_width(table->job);
	uint64_t shown = table->rows.count - 1;
	FILE *file = table->job->file;
	size_t used = 0;

	VEC_EACH (row, &table->rows) {
		used = 0;
		for (size_t i = 0; i < TEXT_TABLE_COLUMNS && row->cells[i]; i++) {
			fprintf(file, "%*s%*s", (int)table->widths[i], row->cells[i], GAP, "");
			used += table->widths[i] + GAP;
		}
		print_name(table, row, max_u64(width, used + LEAST_ROOM) - used);
	}
	if (wanted_rows > shown)
		fprintf(file, "%*sand %" PRIu64 " more\n", (int)used, "", wanted_rows - shown);
	VEC_FREE(&table->rows);
}
