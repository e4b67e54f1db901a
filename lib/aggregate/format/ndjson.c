/* The partial profile: the records again, summed and sorted. */
#include "aggregate/format/formats.h"
#include "aggregate/format/ndjson_extras.h"
#include "base/number.h"
#include "record/source_lines.h"

struct partial {
	const struct format_job *job;
	const struct profile *profile;
	struct writer *out;
	uint32_t *image_ids, *stack_ids; /* NO_ID for what is left out */
};

static bool is_chosen(const struct partial *partial, const struct profile_image *image)
{
	return !partial->job->restricted || (image && partial->job->chosen[image->index]);
}

/* A branch into a chosen binary stays, since it counts as a call there. */
static bool keeps_branch(const struct partial *partial, const struct profile_image *image,
			 const struct profile_branch *branch)
{
	return is_chosen(partial, image) || is_chosen(partial, branch->to_image);
}

static void want_image(struct partial *partial, const struct profile_image *image)
{
	if (image)
		partial->image_ids[image->index] = 0;
}

static void want_stack(struct partial *partial, uint32_t node)
{
	const struct tree *tree = &partial->profile->stacks;

	for (; node != NO_ID && partial->stack_ids[node]; node = tree_at(tree, node)->key.parent) {
		partial->stack_ids[node] = 0;
		want_image(partial, profile_frame(partial->profile, tree, node)->image);
	}
}

static void want_counts(struct partial *partial, const struct profile_image *image)
{
	if (is_chosen(partial, image)) {
		want_image(partial, image);
		VEC_EACH (range, &image->ranges)
			want_stack(partial, range->owner.stack);
	}
	VEC_EACH (branch, &image->branches) {
		if (!keeps_branch(partial, image, branch))
			continue;
		want_image(partial, image);
		want_image(partial, branch->to_image);
		want_stack(partial, branch->owner.stack);
	}
}

static uint32_t *nothing_wanted(size_t count)
{
	return memset(must_calloc(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

static void number_wanted(uint32_t *ids, size_t count)
{
	for (uint32_t i = 0, next = 0; i < count; i++)
		if (ids[i] != NO_ID)
			ids[i] = next++;
}

static void assign_ids(struct partial *partial)
{
	const struct profile *profile = partial->profile;

	partial->image_ids = nothing_wanted(profile->images.count);
	partial->stack_ids = nothing_wanted(tree_size(&profile->stacks));
	VEC_EACH (image, &profile->images)
		want_counts(partial, *image);
	for (uint32_t node = 0; node < tree_size(&profile->stacks); node++)
		if (is_chosen(partial,
			      profile_frame(partial->profile, &profile->stacks, node)->image))
			want_stack(partial, node);
	number_wanted(partial->image_ids, profile->images.count);
	number_wanted(partial->stack_ids, tree_size(&profile->stacks));
}

static void write_image(const struct partial *partial, const struct profile_image *image)
{
	struct writer *out = partial->out;

	writer_begin(out, "image");
	write_number(out, "id", partial->image_ids[image->index]);
	write_text(out, "path", image->path);
	if (image->paths.count > 1) {
		write_array(out, "other_paths");
		for (size_t i = 1; i < image->paths.count; i++)
			write_text(out, NULL, image->paths.items[i]);
		write_array_end(out);
	}
	write_text(out, "build_id", image->build_id);
	write_text(out, "kind", image->kind);
	write_text(out, "anchor", image->anchor);
	write_text(out, "file", image->file);
	write_flag(out, "excluded", image->excluded || !is_chosen(partial, image));
	write_flag(out, "mixed_builds", image->mixed_builds);
	if (image->segments.count)
		segments_write(out, &image->segments);
	writer_end(out);
	if (image->lines && is_chosen(partial, image))
		lines_write(image->lines, partial->image_ids[image->index], out);
}

/* The keys of the path, the address and the symbol; NULL for one that is not written. */
struct place_keys {
	const char *path, *vaddr, *symbol;
};

static const struct place_keys own_place = {"path", "vaddr", "symbol"};

static void write_place(struct writer *out, struct place_keys keys,
			const struct profile_image *image, uint64_t offset)
{
	const struct profile_place *place = image ? profile_place(image, offset) : NULL;

	if (!place)
		return;
	if (keys.path)
		write_text(out, keys.path, image->path);
	if (place->vaddr != NO_VADDR)
		write_address(out, keys.vaddr, place->vaddr);
	if (keys.symbol)
		write_text(out, keys.symbol, place->symbol);
}

static void write_stack(const struct partial *partial, uint32_t index)
{
	const struct tree *tree = &partial->profile->stacks;
	const struct node *node = tree_at(tree, index);
	const struct frame *frame = profile_frame(partial->profile, tree, index);
	bool chosen = is_chosen(partial, frame->image);
	struct writer *out = partial->out;

	writer_begin(out, "stack");
	write_number(out, "id", partial->stack_ids[index]);
	if (node->key.parent != NO_ID)
		write_number(out, "parent", partial->stack_ids[node->key.parent]);
	if (frame->image) {
		write_number(out, "image", partial->image_ids[frame->image->index]);
		write_address(out, "offset", frame->offset);
	}
	write_flag(out, "unknown", !frame->image);
	if (node->key.flags & NODE_HAS_SITE)
		write_address(out, "site", node->key.site);
	write_flag(out, "interrupt", node->key.flags & NODE_INTERRUPT);
	write_flag(out, "tail", node->key.flags & NODE_TAIL);
	if (chosen && node->calls)
		write_number(out, "calls", node->calls);
	write_number(out, "count", chosen ? node->count : 0);
	for (enum weight weight = WEIGHT_CYCLES; chosen && weight < WEIGHTS; weight++) {
		uint64_t amount =
			profile_weight_of_stack(&partial->profile->weights.sums[weight], index);

		write_nonzero(out, weight_unit(weight), amount);
	}
	write_place(out, own_place, frame->image, frame->offset);
	if (node->key.flags & NODE_HAS_SITE)
		write_place(out, (struct place_keys){.vaddr = "site_vaddr"},
			    profile_frame(partial->profile, tree, node->key.parent)->image,
			    node->key.site);
	writer_end(out);
}

static struct owner owner_of(const struct partial *partial, struct owner owner)
{
	if (owner.stack != NO_ID)
		owner.stack = partial->stack_ids[owner.stack];
	return owner;
}

static void write_ranges(const struct partial *partial, const struct profile_image *image)
{
	VEC_EACH (range, &image->ranges) {
		range_begin(partial->out, &(struct range){.image = partial->image_ids[image->index],
							  .owner = owner_of(partial, range->owner),
							  .start = range->start,
							  .last = range->last,
							  .insns = range->insns,
							  .count = range->count,
							  .not_taken = range->not_taken,
							  .cycles = range->cycles,
							  .nanoseconds = range->nanoseconds});
		write_place(partial->out, own_place, image, range->start);
		writer_end(partial->out);
	}
}

static void write_branch(const struct partial *partial, const struct profile_image *image,
			 const struct profile_branch *branch)
{
	const struct profile_image *target = branch->to_image;
	struct place_keys target_keys = {target == image ? NULL : "to_path", "to_vaddr",
					 "to_symbol"};

	branch_begin(
		partial->out,
		&(struct branch){.image = partial->image_ids[image->index],
				 .owner = owner_of(partial, branch->owner),
				 .from = branch->from,
				 .to = branch->to,
				 .to_image = target ? partial->image_ids[target->index] : NO_ID,
				 .kind = branch->kind,
				 .count = branch->count,
				 .mispredicted = branch->mispredicted});
	write_place(partial->out, own_place, image, branch->from);
	write_place(partial->out, target_keys, target, branch->to);
	writer_end(partial->out);
}

static void write_atoms(struct writer *out, const struct profile_image *image)
{
	VEC_EACH (atoms, &image->atoms) {
		struct atoms_record entry = profile_atoms_record(image, atoms);

		atoms_write(out, &entry);
	}
}

static void write_counts(const struct partial *partial, const struct profile_image *image)
{
	if (is_chosen(partial, image)) {
		write_ranges(partial, image);
		write_atoms(partial->out, image);
	}
	VEC_EACH (branch, &image->branches)
		if (keeps_branch(partial, image, branch))
			write_branch(partial, image, branch);
}

/* Writes the real function above `leaf` and those inlined into it. Returns its caller. */
static uint32_t write_frame(const struct partial *partial, uint32_t leaf)
{
	const struct tree *tree = &partial->profile->sampled;
	struct writer *out = partial->out;
	uint32_t real = leaf;
	const struct frame *frame;

	while ((frame = profile_frame(partial->profile, tree, real))->inlining)
		real = tree_at(tree, real)->key.parent;
	write_object(out, NULL);
	write_text(out, "path", frame->image ? frame->image->path : NULL);
	write_text(out, "build_id", frame->image ? frame->image->build_id : NULL);
	if (frame->offset != NO_VADDR)
		write_address(out, "offset", frame->offset);
	if (frame->vaddr != NO_VADDR)
		write_address(out, "vaddr", frame->vaddr);
	write_flag(out, "kernel", frame->flags & FRAME_KERNEL);
	lines_frame_write(out, frame->symbol, frame->file, frame->line, frame->start_line);
	if (leaf != real) {
		write_array(out, "inlined");
		for (; leaf != real; leaf = tree_at(tree, leaf)->key.parent) {
			frame = profile_frame(partial->profile, tree, leaf);
			write_object(out, NULL);
			lines_frame_write(out, frame->symbol, frame->file, frame->line,
					  frame->start_line);
			write_object_end(out);
		}
		write_array_end(out);
	}
	write_object_end(out);
	return tree_at(tree, real)->key.parent;
}

static void write_sample(const struct partial *partial, const struct profile_sample *sample)
{
	const struct tree *tree = &partial->profile->sampled;
	struct writer *out = partial->out;
	uint32_t thread = sample->key.node;
	const struct frame *frame;

	writer_begin(out, "sample");
	write_array(out, "stack");
	for (; !((frame = profile_frame(partial->profile, tree, thread))->flags & FRAME_THREAD);
	     thread = tree_at(tree, thread)->key.parent)
		if (!frame->inlining && !(frame->flags & FRAME_UNKNOWN))
			write_address(out, NULL,
				      frame->offset == NO_VADDR ? frame->vaddr : frame->offset);
	write_array_end(out);
	write_known(out, "pid", sample->key.pid);
	write_known(out, "tid", sample->key.tid);
	write_text(out, "comm", frame->symbol);
	write_number(out, "count", sample->count);
	write_text(out, "event", sample->key.event);
	if (sample->key.has_period)
		write_number(out, "period", sample->period);
	write_text(out, "unit", sample->key.unit);
	write_nonzero(out, "latency", sample->latency);
	write_flag(out, "subset", sample->key.subset);
	write_array(out, "frames");
	for (uint32_t node = sample->key.node;
	     node != thread &&
	     !(profile_frame(partial->profile, tree, node)->flags & FRAME_UNKNOWN);)
		node = write_frame(partial, node);
	write_array_end(out);
	writer_end(out);
}

static void write_left_out(struct writer *out, const struct profile *profile, const char *total,
			   uint64_t more)
{
	uint64_t sum = add_saturating(profile_total(profile, total), more);

	write_nonzero(out, total, sum);
}

static void write_totals(struct writer *out, const struct profile *profile)
{
	const struct profile_contents *contents = &profile->contents;

	/* Without it, counts beside samples would be taken for those of their branch stacks. */
	if (profile_decoded_bytes(profile) ||
	    (contents->weights[INPUT_RANGES] && contents->weights[INPUT_SAMPLES]))
		write_number(out, "decoded_bytes", profile_decoded_bytes(profile));
	write_left_out(out, profile, "unlisted_instructions", 0);
	write_left_out(out, profile, "left_out_calls", contents->weights[INPUT_CALLS]);
	write_left_out(out, profile, "left_out_listed", contents->weights[INPUT_LISTINGS]);
	write_left_out(out, profile, "left_out_samples", contents->unresolved_samples);
}

static void write_gaps_and_end(struct writer *out, const struct profile *profile)
{
	const struct profile_gap *gaps = profile->gaps.entries;
	uint64_t sum = 0;

	TABLE_EACH (const struct profile_gap, gap, &profile->gaps) {
		writer_begin(out, "gap");
		write_text(out, "reason", gap->key.reason);
		write_number(out, "count", gap->count);
		write_nonzero(out, "bytes", gap->bytes);
		write_text(out, "path", gap->key.path);
		write_text(out, "build_id", gap->key.build_id);
		write_text(out, "detail", gap->detail);
		writer_end(out);
	}
	writer_begin(out, "end");
	write_totals(out, profile);
	if (profile->gap_count) {
		write_number(out, "gaps", profile->gap_count);
		write_object(out, "gap_reasons");
		for (size_t i = 0; i < profile->gaps.count; i++) {
			sum = add_saturating(sum, gaps[i].count);
			if (i + 1 < profile->gaps.count &&
			    gaps[i + 1].key.reason == gaps[i].key.reason)
				continue;
			write_number(out, gaps[i].key.reason, sum);
			sum = 0;
		}
		write_object_end(out);
	}
	writer_end(out);
}

static int write_ndjson(const struct format_job *job, struct error *error)
{
	const struct profile *profile = job->profile;
	struct partial partial = {.job = job, .profile = profile, .out = job->out};

	(void)error;
	assign_ids(&partial);
	writer_begin(job->out, "begin");
	write_number(job->out, "version", RECORD_VERSION);
	write_text(job->out, "format", "profile");
	write_text(job->out, "arch", profile->arch);
	writer_end(job->out);
	inferences_write(&profile->inferences, job->out);
	VEC_EACH (image, &profile->images)
		if (partial.image_ids[(*image)->index] != NO_ID)
			write_image(&partial, *image);
	for (uint32_t node = 0; node < tree_size(&profile->stacks); node++)
		if (partial.stack_ids[node] != NO_ID)
			write_stack(&partial, node);
	VEC_EACH (image, &profile->images)
		write_counts(&partial, *image);
	TABLE_EACH (const struct profile_sample, sample, &profile->samples)
		if (is_chosen(&partial,
			      profile_frame(profile, &profile->sampled, sample->key.node)->image))
			write_sample(&partial, sample);
	partial_write_extras(job);
	write_gaps_and_end(job->out, profile);
	free(partial.image_ids);
	free(partial.stack_ids);
	return 0;
}

const struct format ndjson_format = {
	.name = "ndjson",
	.repeats = REPEATS_JOINED,
	.extension = "ndjson",
	.summary = "a partial profile, to merge or convert later",
	.keeps = KEEP_COUNTS | KEEP_PLACES | KEEP_LINES | KEEP_STACKS | KEEP_CONTEXTS | KEEP_CODE |
		 KEEP_THREADS | KEEP_SAMPLES | KEEP_ATOMS,
	.partial = true,
	.write = write_ndjson,
};
