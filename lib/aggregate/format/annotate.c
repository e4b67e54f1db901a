/* Source and disassembly together, with the weight of each instruction and where branches went. */
#include "aggregate/format/formats.h"
#include "aggregate/format/instruction_counts.h"
#include "aggregate/format/source_text.h"
#include "aggregate/format/weights.h"
#include "base/search.h"

#include <inttypes.h>

enum { HOT_LINES = 5, TARGETS_SHOWN = 8, TEXT_WIDTH = 34, SHARE_WIDTH = 7, RATE_WIDTH = 7 };

struct source_line_weight {
	struct {
		const char *file;
		uint64_t line;
	} key;
	uint64_t count, weight;
};

struct branch_target {
	struct {
		const struct profile_image *image;
		uint64_t offset;
	} key;
	uint64_t count;
};

struct annotation {
	struct view *view;
	FILE *file;
	struct source_texts sources;
	const struct counted_function *function;
	const char *count_name;
	bool has_weight; /* other than the count */
	const char *rate_name;
	int count_width, weight_width, address_width;
	int indent; /* the width of all the numbers */
};

static double percent(uint64_t part, uint64_t whole)
{
	return 100 * (double)part / (double)max_u64(whole, 1);
}

static const char *name_at(struct view *view, const struct profile_image *image, uint64_t offset)
{
	const struct function_code *code = image ? code_list_find(image->code, offset) : NULL;
	struct frame frame = {.image = (struct profile_image *)image,
			      .offset = offset,
			      .flags = image ? 0 : FRAME_UNKNOWN};

	if (image) {
		frame.vaddr = profile_vaddr(image, offset);
		frame.symbol = code && code->symbol ? code->symbol : profile_symbol(image, offset);
	}
	return namer_frame(&view->namer, &frame);
}

static int width_of(const char *heading, uint64_t largest)
{
	return (int)max_u64(strlen(heading), (uint64_t)snprintf(NULL, 0, "%" PRIu64, largest));
}

static void print_heading(struct annotation *page, const char *last)
{
	FILE *file = page->file;

	putc('\n', file);
	page->indent = fprintf(file, "%*s  %*s  ", SHARE_WIDTH, "share", page->count_width,
			       page->count_name);
	if (page->has_weight)
		page->indent += fprintf(file, "%*s  ", page->weight_width, page->view->measure);
	if (page->rate_name)
		page->indent += fprintf(file, "%*s  ", RATE_WIDTH, page->rate_name);
	fprintf(file, "%s\n", last);
}

static void print_numbers(const struct annotation *page, uint64_t count, uint64_t weight)
{
	if (!count && !weight) {
		fprintf(page->file, "%*s", page->indent, "");
		return;
	}
	fprintf(page->file, "%6.2f%%  %*" PRIu64 "  ", percent(weight, page->function->weight),
		page->count_width, count);
	if (page->has_weight)
		fprintf(page->file, "%*" PRIu64 "  ", page->weight_width, weight);
	if (page->rate_name)
		fprintf(page->file, "%*.2f  ", RATE_WIDTH,
			(double)weight / (double)max_u64(count, 1));
}

static void print_source(struct annotation *page, const char *path, uint32_t line)
{
	struct buffer text = {0};

	source_texts_append(&page->sources, path, line, &text);
	fprintf(page->file, "%s:%" PRIu32 "%s%s\n",
		namer_text(&page->view->namer, text_base_name(path)), line, text.size ? "  " : "",
		buffer_text(&text));
	buffer_free(&text);
}

static int heaviest_line_first(const void *left, const void *right)
{
	const struct source_line_weight *a = left;
	const struct source_line_weight *b = right;

	RETURN_IF_ORDERED(COMPARE(b->weight, a->weight));
	RETURN_IF_ORDERED(strcmp(a->key.file, b->key.file));
	return COMPARE(a->key.line, b->key.line);
}

static void print_hot_lines(struct annotation *page)
{
	const struct counted_function *function = page->function;
	struct table lines = TABLE_OF(struct source_line_weight);

	for (size_t i = 0; i < function->instructions.count; i++) {
		const struct code_instruction *code = &function->key->instructions.items[i];
		const struct instruction_count *counted = &function->instructions.items[i];
		struct source_line_weight like = {.key = {code->file, code->line}}, *line;

		if (!code->file || !code->line || !counted->count)
			continue;
		line = table_add(&lines, &like.key, NULL);
		line->count = add_saturating(line->count, counted->count);
		line->weight = add_saturating(line->weight, counted->weight);
	}
	table_sort(&lines, heaviest_line_first);
	if (lines.count)
		print_heading(page, "hottest lines");
	for (size_t i = 0; i < min_u64(lines.count, HOT_LINES); i++) {
		const struct source_line_weight *line = table_at(&lines, i);

		print_numbers(page, line->count, line->weight);
		print_source(page, line->key.file, (uint32_t)line->key.line);
	}
	table_free(&lines);
}

static int commonest_first(const void *left, const void *right)
{
	const struct branch_target *a = left;
	const struct branch_target *b = right;

	RETURN_IF_ORDERED(COMPARE(b->count, a->count));
	RETURN_IF_ORDERED(COMPARE(a->key.image ? a->key.image->index : NO_ID,
				  b->key.image ? b->key.image->index : NO_ID));
	return COMPARE(a->key.offset, b->key.offset);
}

/* Returns how often the branch was taken. */
static uint64_t find_targets(const struct profile_image *image, uint64_t from,
			     struct table *targets)
{
	uint64_t taken = 0;
	size_t at;

	VEC_PARTITION(at, earlier, &image->branches, earlier->from < from);
	for (; at < image->branches.count && image->branches.items[at].from == from; at++) {
		const struct profile_branch *branch = &image->branches.items[at];
		struct branch_target like = {.key = {branch->to_image, branch->to}}, *target;

		if (branch->kind != BRANCH_INDIRECT_CALL && branch->kind != BRANCH_INDIRECT_JUMP)
			continue;
		target = table_add(targets, &like.key, NULL);
		target->count = add_saturating(target->count, branch->count);
		taken = add_saturating(taken, branch->count);
	}
	table_sort(targets, commonest_first);
	return taken;
}

static void print_targets(struct annotation *page, uint64_t from)
{
	const struct function_code *code = page->function->key;
	struct table targets = TABLE_OF(struct branch_target);
	uint64_t taken = find_targets(page->function->image, from, &targets);
	uint64_t shown = page->view->job->view->rows ? TARGETS_SHOWN : targets.count;
	int indent = page->indent + page->address_width + 4;

	for (size_t i = 0; i < min_u64(targets.count, shown); i++) {
		const struct branch_target *target = table_at(&targets, i);
		uint64_t inside = target->key.offset - code->key;

		fprintf(page->file, "%*s-> %6.2f%%  %" PRIu64 "  ", indent, "",
			percent(target->count, taken), target->count);
		if (target->key.image == page->function->image && inside && inside < code->size)
			fprintf(page->file, "%" PRIx64 "\n", code->vaddr + inside);
		else
			fprintf(page->file, "%s\n",
				namer_fit(
					&page->view->namer,
					name_at(page->view, target->key.image, target->key.offset),
					2 * (size_t)TEXT_WIDTH));
	}
	if (targets.count > shown)
		fprintf(page->file, "%*s   and %" PRIu64 " more\n", indent, "",
			targets.count - shown);
	table_free(&targets);
}

static void print_instruction(struct annotation *page, const struct code_instruction *code,
			      const struct instruction_count *counted)
{
	const struct function_code *function = page->function->key;
	struct namer *namer = &page->view->namer;
	int width;

	print_numbers(page, counted->count, counted->weight);
	fprintf(page->file, "  %*" PRIx64 "  ", page->address_width,
		function->vaddr + (counted->offset - function->key));
	width = fprintf(page->file, "%s", namer_text(namer, code->text));
	if (code->target)
		width += fprintf(page->file, " <%s>",
				 namer_fit(namer, namer_symbol(namer, code->target),
					   2 * (size_t)TEXT_WIDTH));
	if (counted->conditional && counted->count)
		fprintf(page->file, "%*s  taken %.2f%%",
			width < TEXT_WIDTH ? TEXT_WIDTH - width : 0, "",
			percent(counted->taken, counted->count));
	putc('\n', page->file);
	print_targets(page, counted->offset);
}

static void print_title(struct annotation *page, uint64_t total)
{
	const struct counted_function *function = page->function;
	struct buffer weight = {0};

	view_append_weight(page->view, function->weight, &weight);
	fprintf(page->file, "%s  (%s): %s, %.2f%% of all\n",
		name_at(page->view, function->image, function->key->key),
		namer_text(&page->view->namer, text_base_name(function->image->path)),
		buffer_text(&weight), percent(function->weight, total));
	buffer_free(&weight);
}

static void print_function(struct annotation *page, const struct counted_function *function,
			   uint64_t total)
{
	const struct code_instruction *source = NULL;

	page->function = function;
	page->count_width = width_of(page->count_name, function->count);
	page->weight_width = width_of(page->view->measure, function->weight);
	page->address_width =
		snprintf(NULL, 0, "%" PRIx64, function->key->vaddr + function->key->size);
	print_title(page, total);
	print_hot_lines(page);
	print_heading(page, "code");
	for (size_t i = 0; i < function->instructions.count; i++) {
		const struct code_instruction *code = &function->key->instructions.items[i];

		if (code->file && code->line &&
		    (!source || source->file != code->file || source->line != code->line)) {
			print_numbers(page, 0, 0);
			print_source(page, code->file, code->line);
			source = code;
		}
		print_instruction(page, code, &function->instructions.items[i]);
	}
}

/* Returns whether any was chosen. */
static bool print_chosen(struct view *view, const struct instruction_counts *counts)
{
	const struct format_job *job = view->job;
	const char *count_name = job->view->event ? "samples" : "count";
	struct annotation page = {.view = view,
				  .file = job->file,
				  .sources = source_texts_new(job->source),
				  .count_name = count_name,
				  .rate_name = weight_rate_name(job)};

	page.has_weight = page.rate_name || (job->view->event && strcmp(view->measure, count_name));
	TABLE_EACH (const struct counted_function, function, &counts->functions) {
		if (job->view->function.text
			    ? !namer_matches(&view->namer,
					     name_at(view, function->image, function->key->key))
			    : page.function != NULL)
			continue;
		fputs(page.function ? "\n\n" : "", job->file);
		print_function(&page, function, counts->total);
	}
	source_texts_free(&page.sources);
	return page.function;
}

static int explain_nothing(const struct format_job *job, const struct instruction_counts *counts,
			   struct error *error)
{
	if (job->allow_empty)
		return 0;
	if (!counts->functions.count)
		return error_set(error,
				 "the input has no disassembly: give va-resolve --disassemble, "
				 "and the binaries with --symfs DIR");
	namer_fail_unmatched(job->view, error);
	return counts->without_code ? error_prefix(error, "in the code that could be disassembled")
				    : -1;
}

static int annotate(struct view *view, struct error *error)
{
	const struct format_job *job = view->job;
	struct instruction_counts counts = instruction_counts_make(view);
	const struct counted_function *hottest = counts.functions.entries;
	struct buffer notes = {0};
	int status = print_chosen(view, &counts) ? 0 : explain_nothing(job, &counts, error);

	view_append_samples(view, &notes);
	weight_append_notes(job, &notes);
	if (hottest && !job->view->function.text && counts.without_code > hottest->weight)
		buffer_printf(&notes,
			      "%.2f%% of the weight is in code that could not be disassembled.\n",
			      percent(counts.without_code, counts.total));
	if (!status && notes.size)
		fprintf(job->file, "\n%s", buffer_text(&notes));
	buffer_free(&notes);
	instruction_counts_free(&counts);
	return status;
}

const struct format annotate_format = {
	.name = "annotate",
	.extension = "annotate",
	.summary = "source and disassembly of the hottest function, or of --function",
	.keeps = KEEP_COUNTS | KEEP_PLACES | KEEP_CODE | KEEP_SAMPLES,
	.needs = {.resolve = "--disassemble"},
	.takes = TAKES_FUNCTION,
	.write = view_draw,
	.draw = annotate,
};
