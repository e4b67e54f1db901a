#include "aggregate/profile/profile.h"

#include "aggregate/profile/arrivals.h"
#include "aggregate/profile/context_counts.h"
#include "base/number.h"
#include "record/source_lines.h"

struct identity {
	const char *key;
	struct profile_image *image;
};

struct known_path {
	struct {
		const struct profile_image *image;
		const char *path;
	} key;
};

static int compare_owners(const struct owner *a, const struct owner *b)
{
	RETURN_IF_ORDERED(COMPARE(a->pid, b->pid));
	RETURN_IF_ORDERED(COMPARE(a->tid, b->tid));
	return COMPARE(a->stack, b->stack);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct profile_range *a = left;
	const struct profile_range *b = right;

	RETURN_IF_ORDERED(COMPARE(a->start, b->start));
	RETURN_IF_ORDERED(COMPARE(a->last, b->last));
	return compare_owners(&a->owner, &b->owner);
}

static void add_ranges(void *to, const void *from, bool *saturated)
{
	struct profile_range *sum = to;
	const struct profile_range *range = from;

	tally_count(&sum->count, range->count, saturated);
	tally_count(&sum->not_taken, range->not_taken, saturated);
	tally_count(&sum->cycles, range->cycles, saturated);
	tally_count(&sum->nanoseconds, range->nanoseconds, saturated);
	sum->insns = (uint32_t)max_u64(sum->insns, range->insns);
}

static int compare_branches(const void *left, const void *right)
{
	const struct profile_branch *a = left;
	const struct profile_branch *b = right;

	RETURN_IF_ORDERED(COMPARE(a->from, b->from));
	RETURN_IF_ORDERED(text_compare(a->to_image ? a->to_image->identity : NULL,
				       b->to_image ? b->to_image->identity : NULL));
	RETURN_IF_ORDERED(COMPARE(a->to, b->to));
	RETURN_IF_ORDERED(COMPARE(a->kind, b->kind));
	return compare_owners(&a->owner, &b->owner);
}

static void add_branches(void *sum, const void *branch, bool *saturated)
{
	tally_count(&((struct profile_branch *)sum)->count,
		    ((const struct profile_branch *)branch)->count, saturated);
	tally_count(&((struct profile_branch *)sum)->mispredicted,
		    ((const struct profile_branch *)branch)->mispredicted, saturated);
}

static int compare_atoms(const void *left, const void *right)
{
	const struct profile_atoms *a = left;
	const struct profile_atoms *b = right;

	RETURN_IF_ORDERED(COMPARE(a->has_kernel_start, b->has_kernel_start));
	RETURN_IF_ORDERED(COMPARE(a->kernel_start, b->kernel_start));
	RETURN_IF_ORDERED(COMPARE(a->vaddr, b->vaddr));
	RETURN_IF_ORDERED(COMPARE(a->thumb, b->thumb));
	return text_compare(a->atoms, b->atoms);
}

static void add_atoms(void *sum, const void *atoms, bool *saturated)
{
	tally_count(&((struct profile_atoms *)sum)->count,
		    ((const struct profile_atoms *)atoms)->count, saturated);
}

static const struct tally_kind range_kind = {sizeof(struct profile_range), compare_ranges,
					     add_ranges};
static const struct tally_kind branch_kind = {sizeof(struct profile_branch), compare_branches,
					      add_branches};
static const struct tally_kind atoms_kind = {sizeof(struct profile_atoms), compare_atoms,
					     add_atoms};

struct profile *profile_new(unsigned keeps)
{
	struct profile *profile = must_calloc(1, sizeof *profile);

	profile->keeps = keeps;
	profile->frames = frames_empty();
	profile->stacks = tree_empty();
	profile->sampled = tree_empty();
	profile->samples = TABLE_OF(struct profile_sample);
	profile->gaps = TABLE_OF(struct profile_gap);
	profile->contents.totals = TABLE_OF(struct profile_total);
	profile->identities = TABLE_OF(struct identity);
	profile->known_paths = TABLE_OF(struct known_path);
	return profile;
}

static void free_image(struct profile_image *image)
{
	VEC_FREE(&image->paths);
	VEC_FREE(&image->segments);
	free(image->ranges.items);
	free(image->branches.items);
	free(image->atoms.items);
	table_free(&image->places);
	table_free(&image->arrivals);
	table_free(&image->stubs);
	lines_free(image->lines);
	code_list_free(image->code);
	free(image);
}

void profile_free(struct profile *profile)
{
	VEC_EACH (image, &profile->images)
		free_image(*image);
	VEC_FREE(&profile->images);
	context_counts_free(profile->context_counts);
	table_free(&profile->frames.table);
	table_free(&profile->stacks.table);
	table_free(&profile->sampled.table);
	table_free(&profile->samples);
	table_free(&profile->gaps);
	inferences_free(&profile->inferences);
	table_free(&profile->contents.totals);
	table_free(&profile->identities);
	table_free(&profile->known_paths);
	profile_weights_free(&profile->weights);
	thread_names_free(&profile->thread_names);
	losses_free(&profile->losses);
	names_free(&profile->names);
	free(profile);
}

static const char *identify(struct profile *profile, const struct profile_image_name *name)
{
	struct buffer text = {0};
	const char *identity;

	if (name->anchor)
		buffer_printf(&text, "%zu:%s", strlen(name->anchor), name->anchor);
	buffer_append_text(&text, name->build_id ? "#" : "=");
	if (name->build_id)
		buffer_append(&text, name->build_id, build_id_length(name->build_id));
	else
		buffer_append_text(&text, name->path);
	identity = names_share(&profile->names, buffer_text(&text));
	buffer_free(&text);
	return identity;
}

static void learn(struct profile *profile, const char **known, const char *text)
{
	*known = names_share(&profile->names, text_least(*known, text));
}

struct profile_image *profile_image(struct profile *profile, const struct profile_image_name *name)
{
	const char *key = identify(profile, name);
	struct identity *identity = table_add(&profile->identities, (const void *)&key, NULL);
	struct profile_image *image = identity->image;

	if (!image) {
		image = identity->image = must_calloc(1, sizeof *image);
		image->index = (uint32_t)profile->images.count;
		image->identity = key;
		image->excluded = true;
		image->places = TABLE_OF(struct profile_place);
		image->arrivals = TABLE_OF(struct profile_arrival);
		image->stubs = TABLE_OF(struct profile_stub);
		VEC_PUSH(&profile->images, image);
	}
	image->excluded &= name->excluded;
	learn(profile, &image->build_id, name->build_id);
	learn(profile, &image->file, name->file);
	learn(profile, &image->kind, name->kind);
	learn(profile, &image->anchor, name->anchor);
	profile_add_path(profile, image, name->path);
	return image;
}

void profile_add_path(struct profile *profile, struct profile_image *image, const char *path)
{
	struct known_path known = {{image, names_share(&profile->names, path)}};
	bool added;

	table_add(&profile->known_paths, &known.key, &added);
	if (!added)
		return;
	VEC_PUSH(&image->paths, known.key.path);
	image->path = text_least(image->path, known.key.path);
}

DEFINE_ORDER(compare_segments, struct segment, offset, size, vaddr, exec)

void profile_set_segments(struct profile_image *image, segment_list *segments)
{
	int order = COMPARE(segments->count, image->segments.count);

	VEC_SORT(segments, compare_segments);
	for (size_t i = 0; !order && i < segments->count; i++)
		order = compare_segments(&segments->items[i], &image->segments.items[i]);
	image->mixed_builds |= order && segments->count && image->segments.count &&
			       !image->build_id && !image->kind;
	if (order > 0) {
		segment_list old = image->segments;

		image->segments = *segments;
		*segments = old;
	}
	VEC_FREE(segments);
}

void profile_add_place(struct profile_image *image, const struct profile_place *place)
{
	bool added;
	struct profile_place *known;

	if (place->vaddr == NO_VADDR && !place->symbol)
		return;
	known = table_add(&image->places, &place->key, &added);
	known->vaddr = added ? place->vaddr : min_u64(known->vaddr, place->vaddr);
	known->symbol = text_least(known->symbol, place->symbol);
}

void profile_add_range(struct profile *profile, struct profile_image *image,
		       const struct profile_range *range)
{
	if (profile->context_counts && range->owner.stack != NO_ID)
		context_counts_add_range(profile->context_counts, image, range);
	else
		tally_add(&image->ranges.tally, &range_kind, range, &profile->saturated);
}

void profile_add_branch(struct profile *profile, struct profile_image *image,
			const struct profile_branch *branch)
{
	if (profile->context_counts && branch->owner.stack != NO_ID)
		context_counts_add_branch(profile->context_counts, image, branch);
	else
		tally_add(&image->branches.tally, &branch_kind, branch, &profile->saturated);
}

void profile_add_atoms(struct profile *profile, const struct atoms_record *entry)
{
	struct profile_image *image =
		profile_image(profile, &(struct profile_image_name){.path = entry->path,
								    .build_id = entry->build_id,
								    .kind = entry->kind});
	struct profile_atoms atoms = {
		.kernel_start = entry->kernel_start,
		.vaddr = entry->vaddr,
		.atoms = names_share(&profile->names, entry->atoms),
		.count = entry->count,
		.thumb = entry->thumb,
		.has_kernel_start = entry->has_kernel_start,
	};

	tally_add(&image->atoms.tally, &atoms_kind, &atoms, &profile->saturated);
}

struct atoms_record profile_atoms_record(const struct profile_image *image,
					 const struct profile_atoms *atoms)
{
	return (struct atoms_record){
		.path = image->path,
		.build_id = image->build_id,
		.kind = image->kind,
		.vaddr = atoms->vaddr,
		.thumb = atoms->thumb,
		.has_kernel_start = atoms->has_kernel_start,
		.kernel_start = atoms->kernel_start,
		.atoms = atoms->atoms,
		.count = atoms->count,
	};
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_images(const void *left, const void *right)
{
	const struct profile_image *a = *(struct profile_image *const *)left;
	const struct profile_image *b = *(struct profile_image *const *)right;

	RETURN_IF_ORDERED(strcmp(a->path, b->path));
	return strcmp(a->identity, b->identity);
}

static int compare_samples(const void *left, const void *right)
{
	const struct profile_sample *a = left;
	const struct profile_sample *b = right;

	RETURN_IF_ORDERED(text_compare(a->key.event, b->key.event));
	RETURN_IF_ORDERED(text_compare(a->key.unit, b->key.unit));
	RETURN_IF_ORDERED(COMPARE(a->key.node, b->key.node));
	RETURN_IF_ORDERED(COMPARE(a->key.subset, b->key.subset));
	RETURN_IF_ORDERED(COMPARE(a->key.pid, b->key.pid));
	RETURN_IF_ORDERED(COMPARE(a->key.tid, b->key.tid));
	return COMPARE(a->key.has_period, b->key.has_period);
}

static int compare_gaps(const void *left, const void *right)
{
	const struct profile_gap *a = left;
	const struct profile_gap *b = right;

	RETURN_IF_ORDERED(text_compare(a->key.reason, b->key.reason));
	RETURN_IF_ORDERED(text_compare(a->key.path, b->key.path));
	return text_compare(a->key.build_id, b->key.build_id);
}

static void renumber_contexts(struct profile_image *image, const uint32_t *new_nodes)
{
	VEC_EACH (range, &image->ranges)
		if (range->owner.stack != NO_ID)
			range->owner.stack = new_nodes[range->owner.stack];
	VEC_EACH (branch, &image->branches)
		if (branch->owner.stack != NO_ID)
			branch->owner.stack = new_nodes[branch->owner.stack];
	VEC_SORT(&image->ranges, compare_ranges);
	VEC_SORT(&image->branches, compare_branches);
}

static void sort_trees(struct profile *profile)
{
	uint32_t *new_frames = frames_sort(&profile->frames);
	uint32_t *new_nodes = tree_sort(&profile->stacks, new_frames);

	if ((profile->keeps & KEEP_CONTEXTS) && tree_size(&profile->stacks))
		VEC_EACH (image, &profile->images)
			renumber_contexts(*image, new_nodes);
	profile_weights_renumber(&profile->weights, new_nodes, tree_size(&profile->stacks));
	free(new_nodes);
	new_nodes = tree_sort(&profile->sampled, new_frames);
	TABLE_EACH (struct profile_sample, sample, &profile->samples)
		sample->key.node = new_nodes[sample->key.node];
	table_sort(&profile->samples, compare_samples);
	free(new_nodes);
	free(new_frames);
}

void profile_finish(struct profile *profile)
{
	if (profile->context_counts)
		context_counts_release(profile);
	VEC_SORT(&profile->images, compare_images);
	for (uint32_t i = 0; i < profile->images.count; i++) {
		struct profile_image *image = profile->images.items[i];

		image->index = i;
		VEC_SORT(&image->paths, compare_paths);
		tally_settle(&image->ranges.tally, &range_kind, &profile->saturated);
		tally_settle(&image->branches.tally, &branch_kind, &profile->saturated);
		tally_settle(&image->atoms.tally, &atoms_kind, &profile->saturated);
	}
	sort_trees(profile);
	inferences_add(&profile->inferences, &profile->estimate);
	if (profile->keeps & (KEEP_PLACES | KEEP_LINES))
		arrivals_find(profile);
	table_sort(&profile->gaps, compare_gaps);
}
