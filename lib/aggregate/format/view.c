#include "aggregate/format/view.h"

#include "aggregate/explain.h"
#include "aggregate/format/android_art.h"
#include "aggregate/format/events.h"
#include "aggregate/format/weights.h"
#include "base/number.h"

enum { INLINING_LIMIT = 256 };

struct lines_frame view_source(const struct profile_image *image, uint64_t offset)
{
	struct lines_frame frames[INLINING_LIMIT];
	size_t depth = image ? lines_frames(image->lines, offset, frames, INLINING_LIMIT) : 0;

	return depth ? frames[depth - 1] : (struct lines_frame){0};
}

static void complete_frame(struct frame *frame)
{
	struct lines_frame source;

	if ((frame->flags & FRAME_SAMPLED) || !frame->image)
		return;
	source = view_source(frame->image, frame->offset);
	frame->vaddr = profile_vaddr(frame->image, frame->offset);
	frame->symbol = profile_symbol(frame->image, frame->offset);
	frame->symbol = frame->symbol ? frame->symbol : source.name;
	frame->file = source.file;
	frame->line = source.line;
}

/* The decoder's frames are functions already. It may have had bounds that no record tells us. */
static bool is_unbounded(const struct frame *frame)
{
	return !frame->symbol && frame->image &&
	       !code_list_find(frame->image->code, frame->offset) &&
	       ((frame->flags & FRAME_SAMPLED) || frame->image->lines);
}

static void name_frames(struct view *view, bool merges_unbounded)
{
	const struct frames *frames = &view->job->profile->frames;

	view->frame_count = (uint32_t)frames->table.count + 1;
	view->frames = must_calloc(view->frame_count, sizeof *view->frames);
	view->function_of = must_calloc(view->frame_count, sizeof *view->function_of);
	for (uint32_t i = 0; i < view->frame_count; i++) {
		struct frame *frame = &view->frames[i];
		struct view_function like, *function;

		*frame = i < frames->table.count
				 ? *frames_at(frames, i)
				 : (struct frame){.symbol = OUTSIDE_NAME,
						  .flags = FRAME_UNKNOWN | FRAME_OUTSIDE};
		complete_frame(frame);
		like.key.image = frame->image;
		like.key.name = merges_unbounded && is_unbounded(frame)
					? namer_text(&view->namer, NO_SYMBOL_NAME)
					: namer_frame(&view->namer, frame);
		function = table_add(&view->functions, &like.key, NULL);
		function->frame = function->frame ? function->frame : frame;
		view->function_of[i] = (uint32_t)table_index(&view->functions, function);
		if (!view->job->view->event && !(frame->flags & FRAME_SAMPLED) && frame->image &&
		    !profile_place(frame->image, frame->offset))
			explain_nameless(frame->image);
	}
}

static bool is_shown(const struct format_job *job, const struct frame *leaf)
{
	return !job->restricted || (leaf->image && job->chosen[leaf->image->index]);
}

static void take_trace(struct view *view)
{
	const struct format_job *job = view->job;
	const struct tree *stacks = &job->profile->stacks;
	enum weight weight = view_trace_weight(job->view);
	struct node_key outside = {.parent = NO_ID, .frame = view->frame_count - 1};

	view->measure = weight == WEIGHT_TIME ? "time" : weight_unit(weight);
	view->unit = weight == WEIGHT_TIME ? weight_unit(weight) : "count";
	view->owns_tree = job->restricted || weight != WEIGHT_INSTRUCTIONS;
	view->tree = view->owns_tree ? tree_empty() : *stacks;
	if (weight != WEIGHT_INSTRUCTIONS)
		view->instructions = must_calloc(tree_size(stacks) + 1, sizeof *view->instructions);
	for (uint32_t i = 0; view->owns_tree && i < tree_size(stacks); i++) {
		struct node node = *tree_at(stacks, i);

		if (!is_shown(job, &view->frames[node.key.frame])) {
			node.count = 0;
		} else if (view->instructions) {
			view->instructions[i] = node.count;
			node.count =
				profile_weight_of_stack(&job->profile->weights.sums[weight], i);
		}
		*tree_at(&view->tree, tree_intern(&view->tree, &node.key)) = node;
	}
	if (view->instructions && weight_outside(job))
		tree_at(&view->tree, tree_intern(&view->tree, &outside))->count =
			weight_outside(job);
}

bool view_shows_sample(const struct view *view, const struct profile_sample *sample)
{
	const struct format_job *job = view->job;

	return strcmp(event_name(sample->key.event), job->view->event) == 0 &&
	       is_shown(
		       job,
		       &view->frames[tree_at(&job->profile->sampled, sample->key.node)->key.frame]);
}

static bool weighs_period(const struct view *view, const struct profile_sample *sample)
{
	return sample->key.has_period && view->job->view->weight != BY_COUNT;
}

uint64_t view_sample_weight(const struct view *view, const struct profile_sample *sample)
{
	if (view->job->view->weight == BY_LATENCY)
		return sample->latency;
	return weighs_period(view, sample) ? sample->period : sample->count;
}

/* Returns the weight of each node of profile.sampled. */
static uint64_t *weigh_samples(struct view *view)
{
	const struct format_job *job = view->job;
	const struct tree *sampled = &job->profile->sampled;
	uint64_t *weights = must_calloc(tree_size(sampled), sizeof *weights);
	bool any_period = false;
	bool any_count = false;
	const char *unit = NULL;

	TABLE_EACH (const struct profile_sample, sample, &job->profile->samples) {
		bool by_period = weighs_period(view, sample);
		uint32_t node = sample->key.node;

		if (!view_shows_sample(view, sample))
			continue;
		weights[node] = add_saturating(weights[node], view_sample_weight(view, sample));
		view->samples = add_saturating(view->samples, sample->count);
		any_period |= by_period;
		any_count |= !by_period;
		unit = text_least(unit, sample->key.unit);
	}
	if (job->view->weight == BY_LATENCY) {
		view->measure = "latency";
		view->unit = "cycles";
		return weights;
	}
	if (any_period && any_count)
		remark("warning: samples without a period weigh only their count; give --weight "
		       "count to weigh all alike");
	unit = event_unit(job->view->event, unit);
	view->measure = any_period ? namer_text(&view->namer, job->view->event) : "samples";
	view->unit = any_period ? namer_text(&view->namer, unit) : "count";
	return weights;
}

/* `instructions` is by node of the new tree, or NULL. */
static void replace_tree(struct view *view, struct tree *tree, const uint64_t *instructions)
{
	uint32_t *new_nodes;

	if (view->owns_tree)
		table_free(&view->tree.table);
	new_nodes = tree_sort(tree, NULL);
	for (uint32_t i = 0; instructions && i < tree_size(tree); i++)
		view->instructions[new_nodes[i]] = instructions[i];
	free(new_nodes);
	view->tree = *tree;
	view->owns_tree = true;
}

/* Adds to `tree` a copy of `old`, with the threads' frames only if they were asked for. */
static void copy_samples(const struct view *view, const struct tree *old, struct tree *tree,
			 uint32_t *new_nodes)
{
	for (uint32_t i = 0; i < tree_size(old); i++) {
		struct node_key key = tree_at(old, i)->key;

		new_nodes[i] = NO_ID;
		if (key.parent != NO_ID)
			key.parent = new_nodes[key.parent];
		if (view->job->view->thread_names ||
		    !(view->frames[key.frame].flags & FRAME_THREAD))
			new_nodes[i] = tree_intern(tree, &key);
	}
}

static void take_samples(struct view *view)
{
	const struct profile *profile = view->job->profile;
	uint32_t size = tree_size(&profile->sampled);
	uint64_t *weights = weigh_samples(view);
	uint32_t *without_art = must_calloc(size, sizeof *without_art);
	uint32_t *new_nodes = must_calloc(size, sizeof *new_nodes);
	bool hide_art = view->job->view->hide_art;
	struct tree simpler = tree_empty();
	struct tree tree = tree_empty();

	if (hide_art)
		art_hide(profile, &simpler, without_art);
	copy_samples(view, hide_art ? &simpler : &profile->sampled, &tree, new_nodes);
	for (uint32_t i = 0; i < size; i++) {
		if (weights[i]) {
			struct node *node =
				tree_at(&tree, new_nodes[hide_art ? without_art[i] : i]);

			node->count = add_saturating(node->count, weights[i]);
		}
	}
	replace_tree(view, &tree, NULL);
	table_free(&simpler.table);
	free(new_nodes);
	free(without_art);
	free(weights);
}

static void sum_totals(struct view *view)
{
	free(view->totals);
	view->totals = must_calloc(tree_size(&view->tree), sizeof *view->totals);
	view->total = 0;
	for (uint32_t i = tree_size(&view->tree); i--;) {
		const struct node *node = tree_at(&view->tree, i);
		uint64_t *sum =
			node->key.parent == NO_ID ? &view->total : &view->totals[node->key.parent];

		view->totals[i] = add_saturating(view->totals[i], node->count);
		*sum = add_saturating(*sum, view->totals[i]);
	}
	if (view->total == UINT64_MAX)
		explain_saturation();
}

int view_open(struct view *view, const struct format_job *job, bool merges_unbounded,
	      struct error *error)
{
	*view = (struct view){.job = job,
			      .namer = namer_new(job->view),
			      .functions = TABLE_OF(struct view_function)};
	name_frames(view, merges_unbounded);
	if (job->view->event)
		take_samples(view);
	else
		take_trace(view);
	sum_totals(view);
	if (!view->total && job->view->event && !job->allow_empty)
		return error_set(error,
				 "the profile is empty: every sample of %s weighs 0; try another "
				 "--weight or --event",
				 job->view->event);
	return 0;
}

void view_close(struct view *view)
{
	if (view->owns_tree)
		table_free(&view->tree.table);
	table_free(&view->functions);
	namer_free(&view->namer);
	free(view->totals);
	free(view->instructions);
	free(view->frames);
	free(view->function_of);
}

int view_draw(const struct format_job *job, struct error *error)
{
	struct view view;
	int status;

	if (weight_check(job, error))
		return -1;
	status = view_open(&view, job, false, error) ? -1 : job->format->draw(&view, error);
	view_close(&view);
	return status;
}

void view_append_weight(const struct view *view, uint64_t weight, struct buffer *text)
{
	bool has_unit = strcmp(view->unit, "count") != 0;

	append_grouped(text, weight);
	buffer_printf(text, " %s", has_unit ? view->unit : view->measure);
	if (has_unit && view->job->view->event)
		buffer_printf(text, " of %s", view->measure);
}

void view_append_samples(const struct view *view, struct buffer *text)
{
	const char *event = view->job->view->event;

	if (!event)
		return;
	append_grouped(text, view->samples);
	buffer_append_text(text, view->samples == 1 ? " sample" : " samples");
	if (strcmp(view->measure, "samples") != 0) {
		buffer_append_text(text, ", standing for ");
		view_append_weight(view, view->total, text);
	} else if (strcmp(event, view->measure) != 0) {
		buffer_append_text(text, " of ");
		buffer_append_printable(text, event);
	}
	buffer_append_text(text, ".\n");
}

uint64_t *view_instruction_totals(const struct view *view)
{
	uint32_t size = tree_size(&view->tree);
	uint64_t *totals;

	if (!view->instructions)
		return NULL;
	totals = must_memdup(view->instructions, size * sizeof *totals);
	for (uint32_t i = size; i--;) {
		uint32_t parent = tree_at(&view->tree, i)->key.parent;

		if (parent != NO_ID)
			totals[parent] = add_saturating(totals[parent], totals[i]);
	}
	return totals;
}

bool *view_outermost(const struct view *view)
{
	bool *outermost = must_calloc(tree_size(&view->tree), sizeof *outermost);
	uint32_t *active = must_calloc(view->functions.count, sizeof *active);

	for (uint32_t node = 0; node < tree_size(&view->tree); node++) {
		uint32_t parent = tree_at(&view->tree, node)->key.parent;

		for (uint32_t done = node - 1; done != parent;
		     done = tree_at(&view->tree, done)->key.parent)
			active[view_function_of_node(view, done)]--;
		outermost[node] = active[view_function_of_node(view, node)]++ == 0;
	}
	free(active);
	return outermost;
}

static const char *name_of(const struct view *view, uint32_t frame)
{
	return view_function(view, view->function_of[frame])->key.name;
}

static int compare_names(const void *left, const void *right, void *view)
{
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;

	RETURN_IF_ORDERED(text_compare(name_of(view, a), name_of(view, b)));
	return COMPARE(a, b);
}

void view_merge_by_name(struct view *view)
{
	uint32_t frame_count = view->frame_count;
	uint32_t *by_name = must_calloc(frame_count, sizeof *by_name);
	uint32_t *ranks = must_calloc(frame_count, sizeof *ranks);
	uint32_t *new_nodes = must_calloc(tree_size(&view->tree), sizeof *new_nodes);
	uint64_t *instructions = view->instructions
					 ? must_calloc(tree_size(&view->tree), sizeof *instructions)
					 : NULL;
	struct tree merged = tree_empty();

	for (uint32_t i = 0; i < frame_count; i++)
		by_name[i] = i;
	qsort_r(by_name, frame_count, sizeof *by_name, compare_names, view);
	for (uint32_t i = 0, rank = 0; i < frame_count; i++) {
		rank = name_of(view, by_name[i]) == name_of(view, by_name[rank]) ? rank : i;
		ranks[by_name[i]] = rank;
	}
	for (uint32_t i = 0; i < tree_size(&view->tree); i++) {
		const struct node *old = tree_at(&view->tree, i);
		struct node_key key = {.parent = old->key.parent, .frame = ranks[old->key.frame]};
		struct node *node;

		if (!view->totals[i] && !instructions)
			continue;
		if (key.parent != NO_ID)
			key.parent = new_nodes[key.parent];
		new_nodes[i] = tree_intern(&merged, &key);
		node = tree_at(&merged, new_nodes[i]);
		node->count = add_saturating(node->count, old->count);
		if (instructions)
			instructions[new_nodes[i]] =
				add_saturating(instructions[new_nodes[i]], view->instructions[i]);
	}
	free(new_nodes);
	replace_tree(view, &merged, instructions);
	free(instructions);
	TABLE_EACH (struct node, node, &view->tree.table)
		node->key.frame = by_name[node->key.frame];
	sum_totals(view);
	free(ranks);
	free(by_name);
}
