/* Callgrind's format. Its readers take a function's inclusive cost for the sum over the calls to
 * it, so a call of a function that is already running costs nothing here. */
#include "aggregate/format/formats.h"
#include "aggregate/format/view.h"
#include "base/number.h"

#include <ctype.h>
#include <inttypes.h>

/* A function's own cost at an address or, with a callee, its calls from there. */
struct cost {
	struct {
		uint32_t function; /* NO_ID for the made-up caller of roots */
		uint32_t callee;   /* or NO_ID */
		uint64_t address, line;
	} key;
	uint64_t calls, weight, instructions;
};

/* Each kind of name is spelled out once, and after that known by its number. */
struct report {
	struct view *view;
	FILE *file;
	struct names objects, files, functions;
};

static uint64_t address_of(const struct frame *frame)
{
	if (frame->vaddr != NO_VADDR)
		return frame->vaddr;
	return frame->offset == NO_VADDR ? 0 : frame->offset;
}

static struct cost own_cost(const struct view *view, uint32_t node)
{
	const struct frame *frame = &view->frames[tree_at(&view->tree, node)->key.frame];

	return (struct cost){
		.key = {view_function_of_node(view, node), NO_ID, address_of(frame), frame->line},
		.weight = tree_at(&view->tree, node)->count,
		.instructions = view->instructions ? view->instructions[node] : 0};
}

static struct cost call_cost(const struct view *view, uint32_t index)
{
	const struct node *node = tree_at(&view->tree, index);
	struct cost cost = {.key.function = NO_ID};

	if (node->key.parent != NO_ID) {
		struct frame site = view->frames[tree_at(&view->tree, node->key.parent)->key.frame];

		cost = own_cost(view, node->key.parent);
		if (site.image && (node->key.flags & NODE_HAS_SITE)) {
			site.offset = node->key.site;
			site.vaddr = profile_vaddr(site.image, site.offset);
			cost.key.address = address_of(&site);
			cost.key.line = view_source(site.image, site.offset).line;
		}
	}
	cost.key.callee = view_function_of_node(view, index);
	cost.calls = node->calls;
	return cost;
}

static void add_cost(struct table *costs, const struct cost *cost)
{
	struct cost *sum = table_add(costs, &cost->key, NULL);

	sum->calls = add_saturating(sum->calls, cost->calls);
	sum->weight = add_saturating(sum->weight, cost->weight);
	sum->instructions = add_saturating(sum->instructions, cost->instructions);
}

static int compare_costs(const void *left, const void *right)
{
	const struct cost *a = left;
	const struct cost *b = right;

	RETURN_IF_ORDERED(COMPARE(a->key.function, b->key.function));
	RETURN_IF_ORDERED(COMPARE(a->key.address, b->key.address));
	RETURN_IF_ORDERED(COMPARE(a->key.line, b->key.line));
	return COMPARE(b->key.callee, a->key.callee);
}

static bool is_reported(const struct view *view, uint32_t node)
{
	return view->totals[node] || (!view->job->restricted && tree_at(&view->tree, node)->calls);
}

/* A root that is also called needs a caller, or its cost as a root would be missed. */
static void collect_costs(const struct view *view, struct table *costs)
{
	bool *outermost = view_outermost(view);
	uint64_t *instructions = view_instruction_totals(view);
	bool *called = must_calloc(view->functions.count, sizeof *called);

	for (uint32_t i = 0; i < tree_size(&view->tree); i++)
		if (is_reported(view, i) && tree_at(&view->tree, i)->key.parent != NO_ID)
			called[view_function_of_node(view, i)] = true;
	for (uint32_t i = 0; i < tree_size(&view->tree); i++) {
		struct cost own = own_cost(view, i);
		struct cost call = call_cost(view, i);

		call.weight = outermost[i] ? view->totals[i] : 0;
		call.instructions = outermost[i] && instructions ? instructions[i] : 0;
		if (own.weight || own.instructions)
			add_cost(costs, &own);
		if (is_reported(view, i) && called[call.key.callee])
			add_cost(costs, &call);
	}
	table_sort(costs, compare_costs);
	free(instructions);
	free(called);
	free(outermost);
}

static void print_name(struct report *report, struct names *names, const char *prefix,
		       const char *key, const char *text)
{
	size_t known = names_count(names);
	const char *name = namer_text(&report->view->namer, text && *text ? text : "???");
	uint32_t number = names_intern(names, name);

	fprintf(report->file, "%s%s=(%" PRIu32 ")%s%s\n", prefix, key, number,
		number > known ? " " : "", number > known ? name : "");
}

static void print_function(struct report *report, const char *prefix, uint32_t index)
{
	static const struct frame nowhere;
	struct view_function function = {.key.name = "[root]", .frame = &nowhere};
	const char *path;

	if (index != NO_ID)
		function = *view_function(report->view, index);
	path = function.key.image ? function.key.image->path : NULL;
	print_name(report, &report->objects, prefix, "ob", path);
	print_name(report, &report->files, prefix, "fl", function.frame->file);
	print_name(report, &report->functions, prefix, "fn", function.key.name);
}

static void print_cost(struct report *report, const struct cost *cost)
{
	if (cost->key.callee != NO_ID) {
		const struct frame *entry = view_function(report->view, cost->key.callee)->frame;

		print_function(report, "c", cost->key.callee);
		/* What ran was called at least once, and readers misread 0. */
		fprintf(report->file, "calls=%" PRIu64 " 0x%" PRIx64 " %" PRIu32 "\n",
			max_u64(cost->calls, 1), address_of(entry), entry->line);
	}
	fprintf(report->file, "0x%" PRIx64 " %" PRIu64 " %" PRIu64, cost->key.address,
		cost->key.line, cost->weight);
	fprintf(report->file, report->view->instructions ? " %" PRIu64 "\n" : "\n",
		cost->instructions);
}

static void print_event(FILE *file, const struct view *view)
{
	fputs("events: ", file);
	if (view->instructions)
		fputs(view->job->view->weight == BY_TIME ? "Nanoseconds " : "Cycles ", file);
	for (const char *at = view->job->view->event ? view->measure : "Ir"; *at; at++)
		putc(isalnum((unsigned char)*at) ? *at : '_', file);
	putc('\n', file);
}

static int draw_callgrind(struct view *view, struct error *error)
{
	struct report report = {.view = view, .file = view->job->file};
	struct table costs = TABLE_OF(struct cost);
	const struct cost *previous = NULL;
	uint64_t instructions = 0;

	collect_costs(view, &costs);
	fputs("# callgrind format\nversion: 1\ncreator: fdo-aggregate\npositions: instr line\n",
	      report.file);
	print_event(report.file, view);
	TABLE_EACH (const struct cost, cost, &costs) {
		if (!previous || previous->key.function != cost->key.function) {
			putc('\n', report.file);
			print_function(&report, "", cost->key.function);
		}
		print_cost(&report, cost);
		if (cost->key.callee == NO_ID)
			instructions = add_saturating(instructions, cost->instructions);
		previous = cost;
	}
	fprintf(report.file, "\ntotals: %" PRIu64, view->total);
	fprintf(report.file, view->instructions ? " %" PRIu64 "\n" : "\n", instructions);
	table_free(&costs);
	names_free(&report.objects);
	names_free(&report.files);
	names_free(&report.functions);
	(void)error;
	return 0;
}

const struct format callgrind_format = {
	.name = "callgrind",
	.extension = "callgrind",
	.summary = "inclusive costs and calls, for KCachegrind and callgrind_annotate",
	.keeps = KEEP_STACKS | KEEP_SITES | KEEP_SAMPLES | KEEP_PLACES | KEEP_LINES | KEEP_CODE,
	.needs = {.decode = "--stacks", .resolve = "--lines"},
	.write = view_draw,
	.draw = draw_callgrind,
};
