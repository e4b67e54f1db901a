#include "aggregate/format/top_rows.h"

#include "aggregate/explain.h"
#include "aggregate/format/events.h"
#include "aggregate/format/view.h"
#include "aggregate/format/weights.h"

#include <inttypes.h>

struct amount {
	uint64_t weight, instructions;
};

/* The raw texts of one image are summed first, so that each is made printable once. */
struct image_rows {
	const struct profile_image *image;
	struct table symbols, lines, threads;
};

void top_add(struct table *rows, struct top_row like)
{
	struct top_row *row;

	if (!like.own && !like.with_callees && !like.instructions && !like.before)
		return;
	row = table_add(rows, &like.key, NULL);
	row->own = add_saturating(row->own, like.own);
	row->with_callees = add_saturating(row->with_callees, like.with_callees);
	row->instructions = add_saturating(row->instructions, like.instructions);
	row->before = add_saturating(row->before, like.before);
}

static void add(struct table *rows, const char *name, const char *where, uint64_t line,
		struct amount amount)
{
	top_add(rows, (struct top_row){{name, where, line},
				       .own = amount.weight,
				       .instructions = amount.instructions});
}

static const char *binary_name(struct top *top, const struct profile_image *image)
{
	return image ? namer_text(top->namer, text_base_name(image->path)) : NULL;
}

static void add_binary(struct top *top, const char *path, struct amount amount)
{
	add(&top->tables[TOP_BINARIES], namer_text(top->namer, path), NULL, 0, amount);
	top->total = add_saturating(top->total, amount.weight);
}

/* Otherwise such code goes by its binary, and needs no row of its own. */
static bool shows_addresses(const struct top *top)
{
	return top->job->view->unnamed == UNNAMED_ADDRESS && !top->job->view->diff;
}

static void add_block(struct top *top, const struct frame *frame, struct amount amount)
{
	add(&top->tables[TOP_BLOCKS], namer_frame(top->namer, frame), NULL, 0, amount);
	top->unnamed = add_saturating(top->unnamed, amount.weight);
}

static const char *task_name(struct top *top, int32_t id, const char *name)
{
	char *text =
		id < 0 ? must_strdup(name ? name : UNKNOWN_NAME)
		       : must_asprintf("%" PRId32 "%s%s", id, name ? " " : "", name ? name : "");
	const char *shared = namer_text(top->namer, text);

	free(text);
	return shared;
}

static void add_thread(struct top *top, int32_t pid, int32_t tid, const char *name,
		       struct amount amount)
{
	const struct thread_names *names = &top->job->profile->thread_names;
	const char *process = task_name(top, pid, thread_names_get(names, pid));

	add(&top->tables[TOP_PROCESSES], process, NULL, 0, amount);
	add(&top->tables[TOP_THREADS],
	    task_name(top, tid, name ? name : thread_names_get(names, tid)),
	    pid < 0 ? NULL : process, 0, amount);
}

/* The key of a function's row: a raw symbol, or else one past its start, or else neither. */
static struct top_row function_at(const struct profile_image *image, uint64_t offset)
{
	struct top_row row = {.key.name = profile_symbol(image, offset)};
	const struct function_code *code;

	if (!row.key.name)
		row.key.name = view_source(image, offset).name;
	if (!row.key.name && (code = code_list_find(image->code, offset)))
		row.key.line = code->key + 1;
	return row;
}

static void add_source_run(struct top *top, struct image_rows *rows, uint64_t offset,
			   const struct top_row *function, struct amount amount)
{
	struct lines_frame frames[2];
	size_t depth = lines_frames(rows->image->lines, offset, frames, COUNT_OF(frames));

	if (depth && frames[0].file && frames[0].line)
		add(&rows->lines, frames[0].file, frames[0].name, frames[0].line, amount);
	if (top->job->view->inlined && depth > 1 && frames[0].name)
		add(&rows->symbols, frames[0].name, NULL, 0, amount);
	else
		add(&rows->symbols, function->key.name, NULL, function->key.line, amount);
}

/* The range's weight is shared by size, which is exact where instructions are of one size. */
static void add_source_runs(struct top *top, struct image_rows *rows,
			    const struct profile_range *range, const struct top_row *function,
			    uint64_t weight)
{
	uint64_t insns = profile_range_length(range);
	uint64_t span = range->last - range->start;

	for (uint64_t at = range->start, end, done = 0, next; done < insns; at = end, done = next) {
		end = lines_run_end(rows->image->lines, at);
		next = end > at && end <= range->last
			       ? ((end - range->start) * (insns - 1) + span - 1) / span
			       : insns;
		add_source_run(top, rows, at, function,
			       (struct amount){weight_share(weight, next, insns) -
						       weight_share(weight, done, insns),
					       multiply_saturating(next - done, range->count)});
	}
}

static struct frame frame_at(const struct profile_image *image, uint64_t offset)
{
	return (struct frame){.image = (struct profile_image *)image,
			      .offset = offset,
			      .vaddr = profile_vaddr(image, offset)};
}

static void add_range(struct top *top, struct image_rows *rows, const struct profile_range *range)
{
	struct amount amount = {profile_range_weight_by(range, view_trace_weight(top->job->view)),
				profile_range_weight(range)};
	struct top_row function = function_at(rows->image, range->start);

	add_source_runs(top, rows, range, &function, amount.weight);
	add(&rows->threads, NULL, NULL,
	    (uint64_t)(uint32_t)range->owner.pid << 32 | (uint32_t)range->owner.tid, amount);
	if (!function.key.name && !function.key.line && shows_addresses(top)) {
		struct frame start = frame_at(rows->image, range->start);

		add_block(top, &start, amount);
	}
}

static const char *function_name(struct top *top, const struct profile_image *image,
				 const struct top_row *row)
{
	struct frame frame = frame_at(image, row->key.line ? row->key.line - 1 : 0);

	frame.symbol = row->key.name;
	return row->key.name || row->key.line || !shows_addresses(top)
		       ? namer_frame(top->namer, &frame)
		       : namer_text(top->namer, NO_SYMBOL_NAME);
}

static struct amount amount_of(const struct top_row *row)
{
	return (struct amount){row->own, row->instructions};
}

static void add_image(struct top *top, const struct profile_image *image, bool by_thread)
{
	struct image_rows rows = {image, TABLE_OF(struct top_row), TABLE_OF(struct top_row),
				  TABLE_OF(struct top_row)};

	VEC_EACH (range, &image->ranges)
		add_range(top, &rows, range);
	TABLE_EACH (const struct top_row, row, &rows.symbols) {
		add(&top->tables[TOP_FUNCTIONS], function_name(top, image, row),
		    binary_name(top, image), 0, amount_of(row));
		add_binary(top, image->path, amount_of(row));
	}
	TABLE_EACH (const struct top_row, row, &rows.lines)
		add(&top->tables[TOP_LINES], namer_text(top->namer, row->key.name),
		    row->key.where ? namer_symbol(top->namer, row->key.where) : NULL, row->key.line,
		    amount_of(row));
	TABLE_EACH (const struct top_row, row, &rows.threads)
		if (by_thread)
			add_thread(top, (int32_t)(row->key.line >> 32), (int32_t)row->key.line,
				   NULL, amount_of(row));
	if (image->ranges.count && !image->places.count)
		explain_nameless(image);
	table_free(&rows.symbols);
	table_free(&rows.lines);
	table_free(&rows.threads);
}

static void add_counts(struct top *top)
{
	const struct format_job *job = top->job;
	struct amount outside = {weight_outside(job), 0};
	const char *name = namer_text(top->namer, OUTSIDE_NAME);
	bool by_thread = false, lacks_lengths = false;

	for (size_t i = 0; i < job->image_count; i++) {
		VEC_EACH (range, &job->images[i]->ranges) {
			by_thread |= range->owner.tid != -1 || range->owner.pid != -1;
			lacks_lengths |= !range->insns;
		}
	}
	top->measure = weight_unit(view_trace_weight(job->view));
	if (lacks_lengths && job->profile->inferences.count[INFERRED_BRANCH_STACKS]) {
		top->measure = "weight";
		buffer_append_text(&top->summary, "The weight is the bytes of code run, over 4: "
						  "the number of instructions is not known.\n");
	}
	for (size_t i = 0; i < job->image_count; i++)
		add_image(top, job->images[i], by_thread);
	add_binary(top, name, outside);
	add(&top->tables[TOP_FUNCTIONS], name, NULL, 0, outside);
	for (enum top_table kind = TOP_PROCESSES; by_thread && kind <= TOP_THREADS; kind++)
		add(&top->tables[kind], name, NULL, 0, outside);
}

/* The node whose function a node's own weight is charged to. */
static uint32_t charged_node(const struct view *view, uint32_t node)
{
	const struct node_key *key;

	while (!view->job->view->inlined &&
	       view->frames[(key = &tree_at(&view->tree, node)->key)->frame].inlining &&
	       key->parent != NO_ID)
		node = key->parent;
	return node;
}

static void add_frame(struct top *top, const struct view *view, uint32_t index,
		      struct amount amount)
{
	const struct frame *frame = &view->frames[index];
	const char *name =
		namer_text(top->namer, view_function(view, view->function_of[index])->key.name);

	add_binary(top,
		   frame->image			  ? frame->image->path
		   : frame->flags & FRAME_OUTSIDE ? name
						  : UNKNOWN_NAME,
		   amount);
	if ((frame->flags & FRAME_SAMPLED) && frame->file && frame->line)
		add(&top->tables[TOP_LINES], namer_text(top->namer, frame->file), name, frame->line,
		    amount);
	if (strcmp(name, NO_SYMBOL_NAME) == 0)
		add_block(top, frame, amount);
}

static void add_tree(struct top *top, const struct view *view)
{
	bool *outermost = view_outermost(view);
	struct amount *own = must_calloc(view->frame_count, sizeof *own);
	struct top_row *functions = must_calloc(view->functions.count, sizeof *functions);

	for (uint32_t i = 0; i < tree_size(&view->tree); i++) {
		const struct node *node = tree_at(&view->tree, i);
		uint64_t instructions = view->instructions ? view->instructions[i] : 0;
		uint32_t charged = charged_node(view, i);
		struct top_row *row = &functions[view_function_of_node(view, charged)];
		struct amount *sum = &own[node->key.frame];

		*sum = (struct amount){add_saturating(sum->weight, node->count),
				       add_saturating(sum->instructions, instructions)};
		row->own = add_saturating(row->own, node->count);
		row->instructions = add_saturating(row->instructions, instructions);
		if (charged == i && outermost[i])
			row->with_callees = add_saturating(row->with_callees, view->totals[i]);
	}
	for (uint32_t i = 0; i < view->frame_count; i++)
		if (own[i].weight || own[i].instructions)
			add_frame(top, view, i, own[i]);
	for (uint32_t i = 0; i < view->functions.count; i++) {
		functions[i].key.name = namer_text(top->namer, view_function(view, i)->key.name);
		functions[i].key.where = binary_name(top, view_function(view, i)->key.image);
		top_add(&top->tables[TOP_FUNCTIONS], functions[i]);
	}
	free(functions);
	free(own);
	free(outermost);
}

static void add_sampled_threads(struct top *top, const struct view *view)
{
	const struct profile *profile = top->job->profile;

	TABLE_EACH (const struct profile_sample, sample, &profile->samples) {
		const struct node *node = tree_at(&profile->sampled, sample->key.node);

		if (!view_shows_sample(view, sample))
			continue;
		while (node->key.parent != NO_ID)
			node = tree_at(&profile->sampled, node->key.parent);
		add_thread(top, sample->key.pid, sample->key.tid,
			   view->frames[node->key.frame].symbol,
			   (struct amount){view_sample_weight(view, sample), 0});
	}
}

static int add_view(struct top *top, struct error *error)
{
	const struct view_options *options = top->job->view;
	struct view view;
	int status = view_open(&view, top->job, shows_addresses(top), error);

	if (!status) {
		top->measure = namer_text(top->namer, view.measure);
		top->has_callees = true;
		add_tree(top, &view);
		view_append_samples(&view, &top->summary);
		if (options->event && options->per_thread)
			add_sampled_threads(top, &view);
		if (!options->event && options->inlined)
			remark("warning: call stacks from trace have no inlined frames; for "
			       "--inlined, "
			       "decode without --stacks");
	}
	view_close(&view);
	return status;
}

int top_gather(struct top *top, const struct format_job *job, struct namer *namer,
	       struct error *error)
{
	bool has_ranges = false;

	*top = (struct top){.job = job, .namer = namer};
	for (size_t i = 0; i < TOP_TABLES; i++)
		top->tables[i] = TABLE_OF(struct top_row);
	for (size_t i = 0; i < job->image_count; i++)
		has_ranges |= job->images[i]->ranges.count > 0;
	if (job->view->event || !has_ranges)
		return add_view(top, error);
	add_counts(top);
	if (top->total == UINT64_MAX)
		explain_saturation();
	return 0;
}

void top_free(struct top *top)
{
	for (size_t i = 0; i < TOP_TABLES; i++)
		table_free(&top->tables[i]);
	buffer_free(&top->summary);
}
