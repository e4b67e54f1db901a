/* Tables of the hottest binaries, functions and lines, or of their changes, for people. */
#include "aggregate/format/baseline.h"
#include "aggregate/format/formats.h"
#include "aggregate/format/text_table.h"
#include "aggregate/format/top_rows.h"
#include "aggregate/format/weights.h"

#include <inttypes.h>

enum { LEAST_UNNAMED_PERCENT = 1 }; /* for the table of blocks to be worth its room */

static const char *const headings[TOP_TABLES] = {"process",  "thread", "binary",
						 "function", "line",   "block without a symbol"};

static int by_name(const struct top_row *a, const struct top_row *b)
{
	RETURN_IF_ORDERED(strcmp(a->key.name, b->key.name));
	RETURN_IF_ORDERED(COMPARE(a->key.line, b->key.line));
	return text_compare(a->key.where, b->key.where);
}

static int hottest_first(const void *left, const void *right)
{
	const struct top_row *a = left;
	const struct top_row *b = right;

	RETURN_IF_ORDERED(COMPARE(b->own, a->own));
	RETURN_IF_ORDERED(COMPARE(b->with_callees, a->with_callees));
	return by_name(a, b);
}

static uint64_t rows_shown(const struct top *top, const struct table *rows)
{
	return top->job->view->rows ? min_u64(top->job->view->rows, rows->count) : rows->count;
}

static void add_share(struct text_table *table, const struct top *top, uint64_t weight)
{
	text_table_cell(table, "%6.2f%%", 100 * (double)weight / (double)max_u64(top->total, 1));
}

static void add_row(struct text_table *table, const struct top *top, const struct top_row *row,
		    bool with_callees)
{
	char *line =
		row->key.line ? must_asprintf("%s:%" PRIu64, row->key.name, row->key.line) : NULL;

	add_share(table, top, row->own);
	if (with_callees)
		add_share(table, top, row->with_callees);
	text_table_cell(table, "%" PRIu64, row->own);
	if (weight_rate_name(top->job)) {
		text_table_cell(table, "%" PRIu64, row->instructions);
		text_table_cell(table, row->instructions ? "%.2f" : "-",
				(double)row->own / (double)max_u64(row->instructions, 1));
	}
	text_table_name(table, line ? line : row->key.name, row->key.where);
	free(line);
}

static void print_table(struct top *top, enum top_table kind)
{
	struct text_table table = text_table_new(top->job, top->namer);
	struct table *rows = &top->tables[kind];
	bool with_callees = top->has_callees && kind == TOP_FUNCTIONS;

	table_sort(rows, hottest_first);
	text_table_cell(&table, "self");
	if (with_callees)
		text_table_cell(&table, "total");
	table.widths[table.column] = (size_t)snprintf(NULL, 0, "%" PRIu64, top->total);
	text_table_cell(&table, "%s", top->measure);
	if (weight_rate_name(top->job)) {
		text_table_cell(&table, "instructions");
		text_table_cell(&table, "%s", weight_rate_name(top->job));
	}
	text_table_name(&table, headings[kind], NULL);
	for (size_t i = 0; i < rows_shown(top, rows); i++)
		add_row(&table, top, table_at(rows, i), with_callees);
	text_table_print(&table, rows->count);
}

static void print_tables(struct top *top)
{
	const char *between = "";

	if (top->unnamed < top->total / 100 * LEAST_UNNAMED_PERCENT)
		table_free(&top->tables[TOP_BLOCKS]);
	for (enum top_table kind = 0; kind < TOP_TABLES; kind++) {
		if (!top->tables[kind].count)
			continue;
		fputs(between, top->job->file);
		print_table(top, kind);
		between = "\n";
	}
	if (top->job->view->per_thread && !top->tables[TOP_THREADS].count)
		remark("warning: the counts name no thread; give etm-decode --per-thread too");
}

static uint64_t change_of(const struct top_row *row)
{
	return row->own < row->before ? row->before - row->own : row->own - row->before;
}

static int most_changed_first(const void *left, const void *right)
{
	RETURN_IF_ORDERED(COMPARE(change_of(right), change_of(left)));
	return hottest_first(left, right);
}

/* Another build may lie elsewhere, and go by another name. */
static const char *lasting_name(struct top *top, enum top_table kind, const struct top_row *row)
{
	return kind == TOP_BINARIES ? namer_text(top->namer, text_base_name(row->key.name))
				    : row->key.name;
}

static void add_change(struct text_table *table, const struct top_row *row)
{
	struct buffer percent = {0};

	append_percent_change(&percent, row->before, row->own);
	text_table_cell(table, "%c%" PRIu64, row->own < row->before ? '-' : '+', change_of(row));
	text_table_cell(table, "%s", buffer_text(&percent));
	text_table_cell(table, "%" PRIu64, row->before);
	text_table_cell(table, "%" PRIu64, row->own);
	text_table_name(table, row->key.name, NULL);
	buffer_free(&percent);
}

static void print_changes(struct top *top, const struct top *old, const struct baseline *baseline,
			  enum top_table kind)
{
	struct text_table table = text_table_new(top->job, top->namer);
	struct table rows = TABLE_OF(struct top_row);

	TABLE_EACH (const struct top_row, row, &top->tables[kind])
		top_add(&rows, (struct top_row){.key.name = lasting_name(top, kind, row),
						.own = row->own});
	TABLE_EACH (const struct top_row, row, &old->tables[kind])
		top_add(&rows, (struct top_row){.key.name = lasting_name(top, kind, row),
						.before = baseline_scale(baseline, row->own,
									 old->total, top->total)});
	table_sort(&rows, most_changed_first);
	text_table_cell(&table, "change");
	text_table_cell(&table, "percent");
	text_table_cell(&table, "before");
	text_table_cell(&table, "%s", top->measure);
	text_table_name(&table, headings[kind], NULL);
	for (size_t i = 0; i < rows_shown(top, &rows); i++)
		add_change(&table, table_at(&rows, i));
	text_table_print(&table, rows.count);
	table_free(&rows);
}

static int print_diff(struct top *top, struct buffer *notes, struct error *error)
{
	struct baseline baseline;
	struct top old = {0};
	int status = baseline_open(&baseline, top->job, error);

	if (!status && !(status = top_gather(&old, &baseline.job, top->namer, error))) {
		print_changes(top, &old, &baseline, TOP_BINARIES);
		putc('\n', top->job->file);
		print_changes(top, &old, &baseline, TOP_FUNCTIONS);
		baseline_append_notes(&baseline, old.total, top->total, notes);
	}
	top_free(&old);
	baseline_close(&baseline);
	return status;
}

static int write_top(const struct format_job *job, struct error *error)
{
	struct namer namer = namer_new(job->view);
	struct top top = {0};
	int status = weight_check(job, error) ? -1 : top_gather(&top, job, &namer, error);

	if (!status && job->view->diff)
		status = print_diff(&top, &top.summary, error);
	else if (!status)
		print_tables(&top);
	weight_append_notes(job, &top.summary);
	if (!status && top.summary.size)
		fprintf(job->file, "\n%s", buffer_text(&top.summary));
	top_free(&top);
	namer_free(&namer);
	return status;
}

const struct format top_format = {
	.name = "top",
	.repeats = REPEATS_IN_PLACE,
	.extension = "txt",
	.summary = "tables of the hottest binaries, functions and lines",
	.keeps = KEEP_COUNTS | KEEP_PLACES | KEEP_LINES | KEEP_CODE | KEEP_STACKS | KEEP_THREADS |
		 KEEP_SAMPLES,
	.needs = {.resolve = "--lines"},
	.takes = TAKES_DIFF,
	.write = write_top,
};
