/* Tables of the hottest binaries, functions and lines, for people. */
#include "aggregate/explain.h"
#include "aggregate/format/formats.h"
#include "aggregate/format/view.h"
#include "base/number.h"

#include <inttypes.h>

enum { LEAST_UNNAMED_PERCENT = 1 }; /* for the table of blocks to be worth its room */

struct row {
	struct {
		const char *name;
		const char *where; /* or NULL */
		uint64_t line;	   /* or 0 */
	} key;
	uint64_t own, with_callees;
};

struct top {
	const struct format_job *job;
	struct namer *namer;
	const char *measure;
	uint64_t total, unnamed;
	bool has_callees;
	struct table binaries, functions, lines;
	struct table blocks; /* those in no function */
};

static struct row *add_row(struct table *rows, struct row like)
{
	struct row *row = table_add(rows, &like.key, NULL);

	row->own = add_saturating(row->own, like.own);
	row->with_callees = add_saturating(row->with_callees, like.with_callees);
	return row;
}

static const char *binary_name(struct top *top, const struct profile_image *image)
{
	return image ? namer_text(top->namer, text_base_name(image->path)) : NULL;
}

static void add_binary(struct top *top, const struct profile_image *image, uint64_t weight)
{
	if (weight)
		add_row(&top->binaries,
			(struct row){.key.name = namer_text(top->namer,
							    image ? image->path : UNKNOWN_NAME),
				     .own = weight});
	top->total = add_saturating(top->total, weight);
}

/* The range's weight is shared by size, which is exact where instructions are of one size. */
static void add_range_lines(struct table *lines, const struct profile_image *image,
			    const struct profile_range *range)
{
	uint64_t insns = profile_range_weight(&(struct profile_range){
		.start = range->start, .last = range->last, .count = 1, .insns = range->insns});
	uint64_t span = range->last - range->start;
	uint64_t done = 0;

	for (uint64_t at = range->start, end; done < insns; at = end) {
		struct lines_frame frame;
		uint64_t before_end = insns;

		end = lines_run_end(image->lines, at);
		if (end > at && end <= range->last)
			before_end = ((end - range->start) * (insns - 1) + span - 1) / span;
		if (lines_frames(image->lines, at, &frame, 1) && frame.file && frame.line)
			add_row(lines, (struct row){.key = {frame.file, frame.name, frame.line},
						    .own = multiply_saturating(before_end - done,
									       range->count)});
		done = before_end;
	}
}

static void add_block(struct top *top, const struct profile_image *image,
		      const struct profile_range *range)
{
	struct frame start = {.image = (struct profile_image *)image,
			      .offset = range->start,
			      .vaddr = profile_vaddr(image, range->start)};
	uint64_t weight = profile_range_weight(range);

	add_row(&top->blocks,
		(struct row){.key.name = namer_frame(top->namer, &start), .own = weight});
	top->unnamed = add_saturating(top->unnamed, weight);
}

/* The raw texts are summed first, so that each is made printable once. */
static void add_image(struct top *top, const struct profile_image *image)
{
	struct table symbols = TABLE_OF(struct row);
	struct table lines = TABLE_OF(struct row);

	VEC_EACH (range, &image->ranges) {
		const char *symbol = profile_symbol(image, range->start);

		add_row(&symbols,
			(struct row){.key.name = symbol, .own = profile_range_weight(range)});
		if (!symbol)
			add_block(top, image, range);
		if (image->lines)
			add_range_lines(&lines, image, range);
	}
	TABLE_EACH (struct row, row, &symbols) {
		row->key.name =
			row->key.name ? namer_symbol(top->namer, row->key.name) : "[no symbol]";
		row->key.where = binary_name(top, image);
		add_row(&top->functions, *row);
		add_binary(top, image, row->own);
	}
	TABLE_EACH (struct row, row, &lines) {
		row->key.name = namer_text(top->namer, row->key.name);
		row->key.where = row->key.where ? namer_symbol(top->namer, row->key.where) : NULL;
		add_row(&top->lines, *row);
	}
	table_free(&symbols);
	table_free(&lines);
}

static void add_view(struct top *top, const struct view *view)
{
	bool *outermost = view_outermost(view);
	uint64_t *own = must_calloc(view->job->profile->frames.table.count, sizeof *own);
	uint64_t *with_callees = must_calloc(view->functions.count, sizeof *with_callees);

	for (uint32_t i = 0; i < tree_size(&view->tree); i++) {
		const struct node *node = tree_at(&view->tree, i);
		uint64_t *sum = &with_callees[view_function_of_node(view, i)];

		own[node->key.frame] = add_saturating(own[node->key.frame], node->count);
		*sum = add_saturating(*sum, outermost[i] ? view->totals[i] : 0);
	}
	for (uint32_t i = 0; i < view->job->profile->frames.table.count; i++) {
		const struct frame *frame = &view->frames[i];
		const struct view_function *function = view_function(view, view->function_of[i]);
		struct row row = {
			{function->key.name, binary_name(top, frame->image), 0}, own[i], 0};

		add_binary(top, frame->image, own[i]);
		if (own[i] && (frame->flags & FRAME_SAMPLED) && frame->file && frame->line)
			add_row(&top->lines, (struct row){{namer_text(top->namer, frame->file),
							   function->key.name, frame->line},
							  own[i],
							  0});
		row.with_callees =
			function->frame == frame ? with_callees[view->function_of[i]] : 0;
		if (row.own || row.with_callees)
			add_row(&top->functions, row);
	}
	free(with_callees);
	free(own);
	free(outermost);
}

static int hottest_first(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;

	RETURN_IF_ORDERED(COMPARE(b->own, a->own));
	RETURN_IF_ORDERED(COMPARE(b->with_callees, a->with_callees));
	RETURN_IF_ORDERED(strcmp(a->key.name, b->key.name));
	RETURN_IF_ORDERED(COMPARE(a->key.line, b->key.line));
	return text_compare(a->key.where, b->key.where);
}

static void print_table(const struct top *top, struct table *rows, const char *heading)
{
	FILE *file = top->job->file;
	uint64_t shown =
		top->job->view->rows ? min_u64(top->job->view->rows, rows->count) : rows->count;
	int width = (int)max_u64(strlen(top->measure),
				 (uint64_t)snprintf(NULL, 0, "%" PRIu64, top->total));
	bool callees = top->has_callees && rows == &top->functions;

	if (!rows->count)
		return;
	table_sort(rows, hottest_first);
	fprintf(file, "%s   self  %s%*s  %s\n", rows == &top->binaries ? "" : "\n",
		callees ? "  total  " : "", width, top->measure, heading);
	for (size_t i = 0; i < shown; i++) {
		const struct row *row = table_at(rows, i);

		fprintf(file, "%6.2f%%  ", 100 * (double)row->own / (double)top->total);
		if (callees)
			fprintf(file, "%6.2f%%  ",
				100 * (double)row->with_callees / (double)top->total);
		fprintf(file, "%*" PRIu64 "  %s", width, row->own, row->key.name);
		if (row->key.line)
			fprintf(file, ":%" PRIu64, row->key.line);
		if (row->key.where)
			fprintf(file, "  (%s)", row->key.where);
		putc('\n', file);
	}
	if (shown < rows->count)
		fprintf(file, "%*sand %" PRIu64 " more\n", width + (callees ? 20 : 11), "",
			rows->count - shown);
}

static struct top top_new(const struct format_job *job, struct namer *namer, const char *measure)
{
	return (struct top){.job = job,
			    .namer = namer,
			    .measure = measure,
			    .binaries = TABLE_OF(struct row),
			    .functions = TABLE_OF(struct row),
			    .lines = TABLE_OF(struct row),
			    .blocks = TABLE_OF(struct row)};
}

static void print_and_free(struct top *top)
{
	if (top->total == UINT64_MAX)
		explain_saturation();
	print_table(top, &top->binaries, "binary");
	print_table(top, &top->functions, "function");
	print_table(top, &top->lines, "line");
	if (top->unnamed >= top->total / 100 * LEAST_UNNAMED_PERCENT)
		print_table(top, &top->blocks, "block without a symbol");
	table_free(&top->blocks);
	table_free(&top->binaries);
	table_free(&top->functions);
	table_free(&top->lines);
}

static void draw_top(struct view *view)
{
	struct top top = top_new(view->job, &view->namer, view->measure);

	top.has_callees = true;
	add_view(&top, view);
	print_and_free(&top);
}

static int write_top(const struct format_job *job, struct error *error)
{
	struct namer namer = namer_new(job->view);
	struct top top = top_new(job, &namer, "instructions");
	bool has_ranges = false;

	for (size_t i = 0; i < job->image_count; i++)
		has_ranges |= job->images[i]->ranges.count > 0;
	if (job->view->event || !has_ranges)
		return view_draw(job, draw_top, error);
	for (size_t i = 0; i < job->image_count; i++)
		add_image(&top, job->images[i]);
	for (size_t i = 0; i < job->image_count; i++)
		if (job->images[i]->ranges.count && !job->images[i]->places.count)
			explain_nameless(job->images[i]);
	print_and_free(&top);
	namer_free(&namer);
	return 0;
}

const struct format top_format = {
	.name = "top",
	.extension = "txt",
	.summary = "tables of the hottest binaries, functions and lines",
	.keeps = KEEP_COUNTS | KEEP_PLACES | KEEP_LINES | KEEP_STACKS | KEEP_SAMPLES,
	.needs = {.resolve = "--lines"},
	.write = write_top,
};
