/* A flame graph as one SVG file that needs no other. */
#include "aggregate/format/baseline.h"
#include "aggregate/format/flamegraph_page.h"
#include "aggregate/format/flamegraph_search.h"
#include "aggregate/format/formats.h"
#include "aggregate/format/weights.h"
#include "base/number.h"

#include <inttypes.h>
#include <math.h>

enum { PAGE_WIDTH = 1200, MARGIN = 12, ROW_HEIGHT = 18, HEADER_HEIGHT = 62, FOOTER_HEIGHT = 34 };
enum { NOTE_HEIGHT = 16, GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN };

/* Frames narrower than this part of the whole are not drawn, or browsers would crawl. */
enum { NARROWEST_SHARE_LIMIT = 20000 };

#define GLYPH_WIDTH 7.3

struct box {
	uint64_t start, size; /* in weight */
	uint64_t next;	      /* where its next callee starts */
	uint64_t before;      /* its size in the profile of --diff */
	uint64_t instructions;
	uint32_t depth;
};

struct page {
	struct view *view;
	FILE *file;
	bool is_diff;
	struct box all, *boxes; /* by node */
	struct buffer notes;	/* lines under the title */
	uint32_t header_height, height;
};

struct named_callee {
	struct {
		uint64_t parent;
		const char *name;
	} key;
	uint32_t node;
};

/* The size in bytes of the first characters. */
static size_t prefix_size(const char *text, size_t characters)
{
	size_t size = 0;

	for (; text[size] && characters; characters--)
		for (size++; (text[size] & 0xc0) == 0x80;)
			size++;
	return size;
}

static size_t label_room(double width)
{
	return width > 6 ? (size_t)((width - 6) / GLYPH_WIDTH) : 0;
}

static void print_label(FILE *file, const char *name, const char *short_name, size_t room)
{
	if (room < 3)
		return;
	name = name[prefix_size(name, room)] ? short_name : name;
	if (!name[prefix_size(name, room)]) {
		xml_print(file, name);
		return;
	}
	xml_print_span(file, name, prefix_size(name, room - 1));
	fputs("&#x2026;", file);
}

static void print_details(const struct page *page, const struct box *box)
{
	const char *rate = weight_rate_name(page->view->job);
	struct buffer text = {0};

	view_append_weight(page->view, box->size, &text);
	buffer_printf(&text, " (%.2f%%)",
		      100 * (double)box->size / (double)max_u64(page->view->total, 1));
	if (rate && box->instructions)
		buffer_printf(&text, ", %.2f %s", (double)box->size / (double)box->instructions,
			      rate);
	if (page->is_diff) {
		buffer_append_text(&text, ", ");
		append_change(&text, box->before, box->size);
	}
	xml_print(page->file, buffer_text(&text));
	buffer_free(&text);
}

/* Red for more and blue for less. The square root keeps a change of a few percent visible. */
static void print_change_colour(FILE *file, const struct box *box)
{
	double change = ((double)box->size - (double)box->before) /
			(double)max_u64(max_u64(box->size, box->before), 1);
	double strength = sqrt(fabs(change));

	fprintf(file, "hsl(%d,%.0f%%,%.0f%%)", change < 0 ? 215 : 4, 90 * fmin(1, 4 * strength),
		90 - 26 * strength);
}

/* The hue tells the kind of code, and the name picks a shade, the same in any graph. */
static void print_colour(FILE *file, const struct frame *frame, const char *name)
{
	uint64_t hash = hash_bytes(name, strlen(name));
	unsigned shade = hash % 32;
	unsigned lightness = 63 + (hash >> 8) % 11;

	if (!frame || (frame->flags & (FRAME_UNKNOWN | FRAME_THREAD)))
		fputs("#d9d2c9", file);
	else if (frame_is_kernel(frame))
		fprintf(file, "hsl(%u,62%%,%u%%)", 198 + shade / 2, lightness + 4);
	else if (frame_is_jit(frame))
		fprintf(file, "hsl(%u,48%%,%u%%)", 100 + shade, lightness);
	else if (frame->inlining)
		fprintf(file, "hsl(%u,50%%,%u%%)", 165 + shade / 2, lightness);
	else if (!frame->symbol)
		fprintf(file, "hsl(%u,58%%,%u%%)", 18 + shade / 2, lightness + 9);
	else
		fprintf(file, "hsl(%u,90%%,%u%%)", 12 + shade, lightness);
}

static void print_box(const struct page *page, const struct box *box, const struct frame *frame,
		      const char *name)
{
	const struct view_options *options = page->view->job->view;
	const char *short_name =
		options->names == NAMES_FULL ? name : namer_short(&page->view->namer, name);
	double total = (double)max_u64(page->view->total, 1);
	double x = MARGIN + GRAPH_WIDTH * ((double)box->start / total);
	double width = GRAPH_WIDTH * ((double)box->size / total);
	uint32_t y = page->height - FOOTER_HEIGHT - (box->depth + 1) * ROW_HEIGHT;
	FILE *file = page->file;

	fprintf(file, "<g data-place=\"%" PRIu32 " %" PRIu64 " %" PRIu64, box->depth, box->start,
		box->size);
	if (strcmp(short_name, name) != 0) {
		fputs("\" data-short=\"", file);
		xml_print(file, short_name);
	}
	fputs("\"><title>", file);
	xml_print(file, name);
	fputs("&#10;", file);
	print_details(page, box);
	fprintf(file,
		"</title><rect x=\"%.2f\" y=\"%" PRIu32 "\" width=\"%.2f\" height=\"%d\" fill=\"",
		x, y, width, ROW_HEIGHT - 1);
	if (page->is_diff)
		print_change_colour(file, box);
	else
		print_colour(file, frame, name);
	fprintf(file, "\"/><text x=\"%.1f\" y=\"%" PRIu32 "\">", x + 4, y + 13);
	print_label(file, name, short_name, label_room(width));
	fputs("</text></g>\n", file);
}

static void print_opening(const struct page *page)
{
	fprintf(page->file,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu32
		"\" viewBox=\"0 0 %d %" PRIu32 "\">\n<style>\n%s</style>\n"
		"<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n<g id=\"frames\">\n",
		PAGE_WIDTH, page->height, PAGE_WIDTH, page->height, flamegraph_style);
}

static void print_notes(struct page *page)
{
	int y = 46;

	for (const char *line = buffer_text(&page->notes), *end; (end = strchr(line, '\n'));
	     line = end + 1, y += NOTE_HEIGHT) {
		fprintf(page->file, "<text class=\"note\" x=\"%d\" y=\"%d\">", MARGIN, y);
		xml_print_span(page->file, line, (size_t)(end - line));
		fputs("</text>\n", page->file);
	}
}

/* The bars come last, so that a tall graph scrolls beneath them. */
static void print_closing(struct page *page, const char *title)
{
	FILE *file = page->file;

	fprintf(file,
		"<g id=\"header\">\n<rect class=\"paper\" width=\"100%%\" height=\"%" PRIu32
		"\"/>\n"
		"<text class=\"heading\" x=\"%d\" y=\"27\">",
		page->header_height, MARGIN);
	xml_print(file, title);
	fputs("</text>\n", file);
	print_notes(page);
	fprintf(file,
		"%s</g>\n<g id=\"footer\">\n"
		"<rect class=\"paper\" y=\"%" PRIu32 "\" width=\"100%%\" height=\"%d\"/>\n"
		"<text id=\"details\" x=\"%d\" y=\"%" PRIu32 "\"/>\n"
		"</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		flamegraph_controls, page->height - FOOTER_HEIGHT, FOOTER_HEIGHT, MARGIN,
		page->height - 13, flamegraph_script);
}

static const char *name_of_node(const struct view *view, uint32_t node)
{
	return view_function(view, view_function_of_node(view, node))->key.name;
}

static void lay_out(struct page *page)
{
	const struct view *view = page->view;
	uint64_t *instructions = view_instruction_totals(view);

	page->all.size = view->total;
	page->boxes = must_calloc(tree_size(&view->tree), sizeof *page->boxes);
	for (uint32_t i = 0; i < tree_size(&view->tree); i++) {
		uint32_t parent = tree_at(&view->tree, i)->key.parent;
		struct box *caller = parent == NO_ID ? &page->all : &page->boxes[parent];

		page->boxes[i] = (struct box){.start = caller->next,
					      .size = view->totals[i],
					      .next = caller->next,
					      .instructions = instructions ? instructions[i] : 0,
					      .depth = caller->depth + 1};
		caller->next = add_saturating(caller->next, view->totals[i]);
		if (parent == NO_ID)
			caller->instructions =
				add_saturating(caller->instructions, page->boxes[i].instructions);
	}
	free(instructions);
}

/* Gives each box its old size. Returns the old weight of the stacks that no longer occur. */
static uint64_t match_stacks(struct page *page, const struct view *old,
			     const struct baseline *baseline)
{
	struct view *view = page->view;
	struct table callees = TABLE_OF(struct named_callee);
	uint64_t *matches = must_calloc(tree_size(&old->tree), sizeof *matches);
	uint64_t gone = 0;

	for (uint32_t i = 0; i < tree_size(&view->tree); i++) {
		struct named_callee callee = {
			{tree_at(&view->tree, i)->key.parent, name_of_node(view, i)}, i};

		if (view->totals[i])
			*(struct named_callee *)table_add(&callees, &callee.key, NULL) = callee;
	}
	for (uint32_t i = 0; i < tree_size(&old->tree); i++) {
		uint32_t parent = tree_at(&old->tree, i)->key.parent;
		struct named_callee like = {
			.key = {parent == NO_ID ? NO_ID : matches[parent],
				namer_text(&view->namer, name_of_node(old, i))}};
		const struct named_callee *match = table_find(&callees, &like.key);

		matches[i] = match ? match->node : UINT64_MAX;
		if (match)
			page->boxes[match->node].before =
				baseline_scale(baseline, old->totals[i], old->total, view->total);
		else
			gone = add_saturating(gone, tree_at(&old->tree, i)->count);
	}
	page->all.before = baseline_scale(baseline, old->total, old->total, view->total);
	table_free(&callees);
	free(matches);
	return gone;
}

static int compare(struct page *page, struct error *error)
{
	struct baseline baseline;
	struct view old = {0};
	int status = baseline_open(&baseline, page->view->job, error);

	if (!status && !(status = view_open(&old, &baseline.job, false, error))) {
		view_merge_by_name(&old);
		baseline_append_notes(&baseline, old.total, page->view->total, &page->notes);
		buffer_append_text(&page->notes,
				   "Red frames grew and blue ones shrank. Stacks that are "
				   "gone are not drawn; they had ");
		view_append_weight(&old, match_stacks(page, &old, &baseline), &page->notes);
		buffer_append_text(&page->notes, ".\n");
	}
	page->is_diff = true;
	view_close(&old);
	baseline_close(&baseline);
	return status;
}

static void draw(struct page *page)
{
	struct view *view = page->view;
	const char *title = view->job->view->title;
	uint64_t undrawn = subtract_saturating(view->total, 1) / NARROWEST_SHARE_LIMIT;
	uint64_t rows = 1;

	for (uint32_t i = 0; i < tree_size(&view->tree); i++)
		if (page->boxes[i].size > undrawn)
			rows = max_u64(rows, page->boxes[i].depth + 1);
	page->header_height = HEADER_HEIGHT - NOTE_HEIGHT;
	for (size_t i = 0; i < page->notes.size; i++)
		page->header_height += page->notes.bytes[i] == '\n' ? NOTE_HEIGHT : 0;
	page->height = page->header_height + (uint32_t)rows * ROW_HEIGHT + FOOTER_HEIGHT;
	print_opening(page);
	print_box(page, &page->all, NULL, "all");
	for (uint32_t i = 0; i < tree_size(&view->tree); i++)
		if (page->boxes[i].size > undrawn)
			print_box(page, &page->boxes[i],
				  &view->frames[tree_at(&view->tree, i)->key.frame],
				  name_of_node(view, i));
	fputs("</g>\n", page->file);
	flamegraph_print_undrawn(view, undrawn);
	print_closing(page, title ? namer_text(&view->namer, title) : "Flame graph");
}

static int draw_flamegraph(struct view *view, struct error *error)
{
	struct page page = {.view = view, .file = view->job->file};
	int status = 0;

	view_merge_by_name(view);
	lay_out(&page);
	view_append_samples(view, &page.notes);
	if (!page.notes.size) {
		view_append_weight(view, view->total, &page.notes);
		buffer_append_text(&page.notes, "\n");
	}
	if (view->job->view->diff)
		status = compare(&page, error);
	weight_append_notes(view->job, &page.notes);
	if (!status)
		draw(&page);
	buffer_free(&page.notes);
	free(page.boxes);
	return status;
}

const struct format flamegraph_format = {
	.name = "flamegraph",
	.extension = "svg",
	.summary = "an SVG picture with hover, zoom and search",
	.keeps = KEEP_STACKS | KEEP_SAMPLES | KEEP_PLACES | KEEP_CODE,
	.takes = TAKES_DIFF,
	.needs = {.decode = "--stacks"},
	.write = view_draw,
	.draw = draw_flamegraph,
};
