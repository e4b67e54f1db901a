/* A flame graph as one SVG file that needs no other. */
#include "aggregate/format/flamegraph_page.h"
#include "aggregate/format/formats.h"
#include "aggregate/format/view.h"
#include "base/number.h"

#include <inttypes.h>

enum { PAGE_WIDTH = 1200, MARGIN = 12, ROW_HEIGHT = 18, HEADER_HEIGHT = 62, FOOTER_HEIGHT = 34 };
enum { GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN };

/* Frames narrower than this part of the whole are not drawn, or browsers would crawl. */
enum { NARROWEST_SHARE_LIMIT = 20000 };

#define GLYPH_WIDTH 7.3

struct box {
	uint64_t start, size; /* in weight */
	uint64_t next;	      /* where its next callee starts */
	uint32_t depth;
};

struct page {
	const struct view *view;
	FILE *file;
	uint32_t height;
};

/* The text is printable UTF-8 already, but XML also forbids U+FFFE and U+FFFF. */
static void print_escaped(FILE *file, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (strchr("<>&\"'", text[i])) {
			fprintf(file, "&#%d;", text[i]);
		} else if (text[i] == '\xef' && text[i + 1] == '\xbf' &&
			   (text[i + 2] == '\xbe' || text[i + 2] == '\xbf')) {
			fputs("&#xfffd;", file);
			i += 2;
		} else {
			putc_unlocked(text[i], file);
		}
	}
}

static void print_name(FILE *file, const char *name)
{
	print_escaped(file, name, strlen(name));
}

/* The size in bytes of the first characters. */
static size_t prefix_size(const char *text, size_t characters)
{
	size_t size = 0;

	for (; text[size] && characters; characters--)
		for (size++; (text[size] & 0xc0) == 0x80;)
			size++;
	return size;
}

static void print_label(FILE *file, const char *name, double width)
{
	size_t room = width > 6 ? (size_t)((width - 6) / GLYPH_WIDTH) : 0;

	if (room < 3)
		return;
	if (!name[prefix_size(name, room)]) {
		print_name(file, name);
		return;
	}
	print_escaped(file, name, prefix_size(name, room - 1));
	fputs("&#x2026;", file);
}

/* "1,234,567 instructions", "9,000 nanoseconds of cpu-clock". */
static void print_weight(const struct page *page, uint64_t weight)
{
	char digits[TEXT_NUMBER_MAX];
	const char *end = text_put_decimal(digits, weight);

	for (const char *at = digits; at < end; at++) {
		if (at > digits && (end - at) % 3 == 0)
			putc(',', page->file);
		putc(*at, page->file);
	}
	putc(' ', page->file);
	if (strcmp(page->view->unit, "count") != 0) {
		print_name(page->file, page->view->unit);
		fputs(" of ", page->file);
	}
	print_name(page->file, page->view->measure);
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
	double total = (double)max_u64(page->view->total, 1);
	double x = MARGIN + GRAPH_WIDTH * ((double)box->start / total);
	double width = GRAPH_WIDTH * ((double)box->size / total);
	uint32_t y = page->height - FOOTER_HEIGHT - (box->depth + 1) * ROW_HEIGHT;
	FILE *file = page->file;

	fprintf(file, "<g data-place=\"%" PRIu32 " %" PRIu64 " %" PRIu64 "\"><title>", box->depth,
		box->start, box->size);
	print_name(file, name);
	fputs("&#10;", file);
	print_weight(page, box->size);
	fprintf(file,
		" (%.2f%%)</title><rect x=\"%.2f\" y=\"%" PRIu32
		"\" width=\"%.2f\" height=\"%d\" fill=\"",
		100 * (double)box->size / total, x, y, width, ROW_HEIGHT - 1);
	print_colour(file, frame, name);
	fprintf(file, "\"/><text x=\"%.1f\" y=\"%" PRIu32 "\">", x + 4, y + 13);
	print_label(file, name, width);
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

/* The bars come last, so that a tall graph scrolls beneath them. */
static void print_closing(const struct page *page, const char *title)
{
	FILE *file = page->file;

	fprintf(file,
		"</g>\n<g id=\"header\">\n<rect class=\"paper\" width=\"100%%\" height=\"%d\"/>\n"
		"<text class=\"heading\" x=\"%d\" y=\"27\">",
		HEADER_HEIGHT, MARGIN);
	print_name(file, title);
	fprintf(file, "</text>\n<text class=\"note\" x=\"%d\" y=\"46\">", MARGIN);
	print_weight(page, page->view->total);
	fprintf(file,
		"</text>\n%s</g>\n<g id=\"footer\">\n"
		"<rect class=\"paper\" y=\"%" PRIu32 "\" width=\"100%%\" height=\"%d\"/>\n"
		"<text id=\"details\" x=\"%d\" y=\"%" PRIu32 "\"/>\n"
		"</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		flamegraph_controls, page->height - FOOTER_HEIGHT, FOOTER_HEIGHT, MARGIN,
		page->height - 13, flamegraph_script);
}

static bool is_drawn(const struct view *view, const struct box *box)
{
	return box->size > (view->total - 1) / NARROWEST_SHARE_LIMIT;
}

static void draw_flamegraph(struct view *view)
{
	const char *title = view->job->view->title;
	struct page page = {.view = view, .file = view->job->file};
	struct box all = {.size = view->total};
	uint32_t rows = 1;
	struct box *boxes;

	view_merge_by_name(view);
	boxes = must_calloc(tree_size(&view->tree), sizeof *boxes);
	for (uint32_t i = 0; i < tree_size(&view->tree); i++) {
		uint32_t parent = tree_at(&view->tree, i)->key.parent;
		struct box *caller = parent == NO_ID ? &all : &boxes[parent];

		boxes[i] = (struct box){caller->next, view->totals[i], caller->next,
					caller->depth + 1};
		caller->next = add_saturating(caller->next, view->totals[i]);
		if (is_drawn(view, &boxes[i]) && boxes[i].depth >= rows)
			rows = boxes[i].depth + 1;
	}
	page.height = HEADER_HEIGHT + rows * ROW_HEIGHT + FOOTER_HEIGHT;
	print_opening(&page);
	print_box(&page, &all, NULL, "all");
	for (uint32_t i = 0; i < tree_size(&view->tree); i++)
		if (is_drawn(view, &boxes[i]))
			print_box(&page, &boxes[i],
				  &view->frames[tree_at(&view->tree, i)->key.frame],
				  view_function(view, view_function_of_node(view, i))->key.name);
	print_closing(&page, title ? namer_text(&view->namer, title) : "Flame graph");
	free(boxes);
}

static int write_flamegraph(const struct format_job *job, struct error *error)
{
	return view_draw(job, draw_flamegraph, error);
}

const struct format flamegraph_format = {
	.name = "flamegraph",
	.extension = "svg",
	.summary = "an SVG picture with hover, zoom and search",
	.keeps = KEEP_STACKS | KEEP_SAMPLES | KEEP_PLACES,
	.needs = {.decode = "--stacks"},
	.write = write_flamegraph,
};
