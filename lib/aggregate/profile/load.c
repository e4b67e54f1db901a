#include "aggregate/profile/load.h"

#include "aggregate/profile/basis.h"
#include "aggregate/profile/counts.h"
#include "aggregate/profile/references.h"
#include "aggregate/profile/sample.h"
#include "aggregate/profile/scale.h"
#include "aggregate/profile/stacks.h"
#include "base/number.h"
#include "record/reader.h"
#include "record/source_lines.h"

static int load_image(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile_image_name name = {
		.path = field_text(record, "path"),
		.build_id = field_build_id(record, "build_id"),
		.file = field_text_or(record, "file", NULL),
		.kind = field_text_or(record, "kind", NULL),
		.anchor = field_text_or(record, "anchor", NULL),
		.excluded = field_flag(record, "excluded"),
	};
	struct profile_image *image = profile_image(loader->profile, &name);
	segment_list segments = {0};

	VALUE_EACH (each, record, "other_paths")
		profile_add_path(loader->profile, image,
				 value_text(record, "other_paths", &each.item));
	segments_read(record, &segments);
	profile_set_segments(image, &segments);
	image->mixed_builds |= field_flag(record, "mixed_builds");
	return load_define(loader, &loader->images, record, image->index, error);
}

static int load_atoms(struct profile *profile, const struct record *record, struct error *error)
{
	struct atoms_record entry;

	if (atoms_read(record, &entry, error))
		return -1;
	profile_weigh(profile, INPUT_ATOMS, entry.count);
	if (entry.count)
		profile_add_atoms(profile, &entry);
	return 0;
}

static int load_lines(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile_image *image = load_required_image(loader, record, error);

	if (!image)
		return -1;
	if (!image->lines)
		image->lines = lines_new();
	return lines_add(image->lines, record, error);
}

static int load_code(struct profile *profile, const struct record *record, struct error *error)
{
	struct profile_image_name name = {.path = field_text(record, "path"),
					  .build_id = field_build_id(record, "build_id"),
					  .excluded = true};

	return code_list_add(&profile_image(profile, &name)->code, record, &profile->names, error);
}

/* The reason is kept as text, since it may be a later release's. */
static int load_gap(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;
	struct profile_gap like = {
		{load_text(profile, record, "reason"), load_text(profile, record, "path"),
		 names_share(&profile->names, field_build_id(record, "build_id"))},
		.detail = NULL};
	struct profile_gap *sum;
	struct gap gap;

	if (gap_read(record, &gap, error))
		return -1;
	losses_add(&profile->losses, &gap);
	loader->stream_gaps = add_saturating(loader->stream_gaps, max_u64(gap.count, 1));
	sum = table_add(&profile->gaps, &like.key, NULL);
	sum->detail = names_share(&profile->names, text_least(sum->detail, gap.detail));
	tally_count(&sum->count, max_u64(gap.count, 1), &profile->saturated);
	tally_count(&sum->bytes, gap.bytes, &profile->saturated);
	return 0;
}

static int load_inference(struct loader *loader, const struct record *record, struct error *error)
{
	struct inference inference;

	if (inference_read(record, &inference, error))
		return -1;
	if (!basis_read(loader, &inference))
		inferences_add(&loader->profile->inferences, &inference);
	loader->stream_inferences = true;
	return 0;
}

/* For a record that the profile does not keep. */
static int weigh(struct profile *profile, const struct record *record, enum input_kind kind,
		 struct error *error)
{
	profile_weigh(profile, kind, field_number_or(record, "count", 1));
	return record_check(record, error);
}

static void forget_ids(struct loader *loader)
{
	loader->samples.profile = loader->profile;
	sample_loader_reset(&loader->samples);
	ids_free(&loader->images);
	ids_free(&loader->stacks);
}

/* For a stream, or a window that is kept apart. */
static void start_counting(struct loader *loader)
{
	loader->stream_gaps = 0;
	loader->stream_inferences = false;
	memcpy(loader->earlier_weights, loader->profile->contents.weights,
	       sizeof loader->earlier_weights);
}

static int load_begin(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;
	const char *arch = load_text(profile, record, "arch");
	bool first = profile->contents.records[RECORD_BEGIN] == 1;

	profile->arch = first || arch == profile->arch ? arch : NULL;
	loader->framed = !record->implied;
	loader->basis = BASIS_PATHS;
	loader->windowed_totals.count = 0;
	start_counting(loader);
	profile->contents.partial_profiles +=
		!strcmp(field_text_or(record, "format", ""), "profile");
	forget_ids(loader);
	return record_check(record, error);
}

/* A stream's totals count from its start, whichever record has them. */
static uint64_t since_last_window(struct loader *loader, const char *name, uint64_t amount)
{
	const uint32_t number = names_intern(&loader->total_names, name);
	uint64_t earlier;

	while (loader->windowed_totals.count <= number)
		VEC_PUSH(&loader->windowed_totals, 0);
	earlier = loader->windowed_totals.items[number];
	loader->windowed_totals.items[number] = amount;
	return subtract_saturating(amount, earlier);
}

static void add_totals(struct loader *loader, const struct record *record)
{
	struct profile *profile = loader->profile;

	for (size_t i = 0; i < record->field_count; i++) {
		const struct field *field = &record->fields[i];
		struct profile_total *total;
		const char *name;
		uint64_t amount;

		if (field->value.kind != VALUE_NUMBER ||
		    !text_to_decimal(field->value.text, field->value.length, &amount))
			continue;
		name = names_text(&profile->names, names_intern_span(&profile->names, field->key,
								     field->key_length));
		total = table_add(&profile->contents.totals, (const void *)&name, NULL);
		total->amount =
			add_saturating(total->amount, since_last_window(loader, name, amount));
	}
}

static int pass_to_streamer(struct loader *loader, const struct record *record, struct error *error)
{
	struct streamed streamed = {record, NULL, NO_ID};

	if (!loader->streamer)
		return record_check(record, error);
	if ((record->type == RECORD_CALL || record->type == RECORD_ELEMENT) &&
	    field_find(record, "image") &&
	    !(streamed.image = load_required_image(loader, record, error)))
		return -1;
	if (record->type == RECORD_SAMPLE)
		streamed.node = sample_intern_stack(&loader->samples, record);
	loader->streamer->record(loader->streamer_state, &streamed);
	return record_check(record, error);
}

static bool stream_has(const struct loader *loader, enum input_kind kind)
{
	return loader->profile->contents.weights[kind] > loader->earlier_weights[kind];
}

/* Release 1.0 wrote no inference for the counts that it made of branch stacks, and no
 * "decoded_bytes". Its streams are known by having counts and samples, but no trace. */
static void infer_branch_stacks(struct loader *loader, const struct record *end)
{
	struct profile *profile = loader->profile;

	if (stream_has(loader, INPUT_RANGES) && !loader->stream_inferences &&
	    !field_number_or(end, "trace_bytes", 0))
		inferences_add(
			&profile->inferences,
			&(struct inference){.reason = INFERRED_BRANCH_STACKS,
					    .count = profile->contents.weights[INPUT_SAMPLES] -
						     loader->earlier_weights[INPUT_SAMPLES]});
}

static void note_decoded_bytes(struct loader *loader, const struct record *end)
{
	bool has_trace = stream_has(loader, INPUT_RANGES) || stream_has(loader, INPUT_STACKS) ||
			 stream_has(loader, INPUT_ATOMS) || stream_has(loader, INPUT_CALLS);

	if (has_trace && !field_number_or(end, "decoded_bytes", 0))
		loader->profile->contents.decoded_bytes_unknown = true;
	if (!field_find(end, "decoded_bytes"))
		infer_branch_stacks(loader, end);
}

/* For an end record, or a window record if windows are kept apart. */
static void finish_counting(struct loader *loader, const struct record *record)
{
	struct profile *profile = loader->profile;
	const uint64_t earlier_gaps = profile_total(profile, "gaps");

	field_number_or(record, "gaps", 0);
	add_totals(loader, record);
	profile->gap_count = add_saturating(
		profile->gap_count,
		max_u64(loader->stream_gaps, profile_total(profile, "gaps") - earlier_gaps));
	note_decoded_bytes(loader, record);
	profile_weights_end_stream(&loader->profile->weights,
				   stream_has(loader, INPUT_RANGES) ||
					   stream_has(loader, INPUT_STACKS));
	thread_names_merge(&profile->thread_names, &loader->thread_names, &profile->names);
}

static int load_end(struct loader *loader, const struct record *record, struct error *error)
{
	finish_counting(loader, record);
	thread_names_free(&loader->thread_names);
	return record_check(record, error) ? -1 : pass_to_streamer(loader, record, error);
}

static int load_round(struct loader *loader, const struct record *record, struct error *error)
{
	if (pass_to_streamer(loader, record, error))
		return -1;
	if (loader->end_round)
		loader->end_round(loader->self);
	return 0;
}

static bool has_weight(const struct loader *loader)
{
	for (enum input_kind kind = 0; kind < INPUT_KINDS; kind++)
		if (loader->profile->contents.weights[kind])
			return true;
	return false;
}

static int hand_over_window(struct loader *loader, const struct record *next, struct error *error)
{
	char *arch = must_strdup(loader->profile->arch);
	int status;

	finish_counting(loader, next);
	thread_names_forget(&loader->thread_names, loader->window.start_time);
	status = record_check(next, error) ? -1 : loader->end_window(loader->self, error);
	loader->profile->arch = names_share(&loader->profile->names, arch);
	loader->profile->contents.records[RECORD_BEGIN] = 1;
	start_counting(loader);
	free(arch);
	return status;
}

/* A window in which nothing ran leaves its gaps to the next. */
static int load_window(struct loader *loader, const struct record *record, struct error *error)
{
	struct time_window window;
	int status = window_read(record, &window, error);

	if (!status && loader->end_window && loader->has_window && has_weight(loader))
		status = hand_over_window(loader, record, error);
	loader->has_window = true;
	loader->window = window;
	forget_ids(loader);
	return status;
}

static int load_sample(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;
	uint64_t count = field_number_or(record, "count", 1);

	profile_weigh(profile, INPUT_SAMPLES, field_flag(record, "subset") ? 0 : count);
	/* Run-time addresses mean nothing without the maps, which only va-resolve follows. */
	if (!field_find(record, "frames")) {
		profile->contents.unresolved_samples =
			add_saturating(profile->contents.unresolved_samples, count);
		return 0;
	}
	if (!(profile->keeps & KEEP_SAMPLES))
		return 0;
	return loader->streamer ? pass_to_streamer(loader, record, error)
				: sample_load(&loader->samples, record, error);
}

static void note_unknown(struct profile *profile, const struct record *record)
{
	struct error place;

	if (profile->contents.first_unknown)
		return;
	record_fail(record, &place, "\"%.40s\"", field_text(record, "type"));
	profile->contents.first_unknown = names_share(&profile->names, place.message);
}

static bool is_count(const struct record *record)
{
	return record->type == RECORD_RANGE || record->type == RECORD_BRANCH;
}

static int load_record(struct loader *loader, const struct record *record, struct error *error)
{
	struct profile *profile = loader->profile;

	if (is_count(record) && !basis_admits_counts(loader))
		return 0;
	profile->contents.records[record->type]++;
	switch (record->type) {
	case RECORD_RANGE:
		return profile->keeps & KEEP_COUNTS ? load_range(loader, record, error)
						    : weigh_range(profile, record, error);
	case RECORD_BRANCH:
		return profile->keeps & KEEP_COUNTS ? load_branch(loader, record, error)
						    : weigh(profile, record, INPUT_BRANCHES, error);
	case RECORD_STACK:
		return profile->keeps & KEEP_STACKS ? load_stack(loader, record, error)
						    : weigh(profile, record, INPUT_STACKS, error);
	case RECORD_ATOMS:
		return profile->keeps & KEEP_ATOMS ? load_atoms(profile, record, error)
						   : weigh(profile, record, INPUT_ATOMS, error);
	case RECORD_FUNCTION:
	case RECORD_DEBUG:
	case RECORD_PROBES:
	case RECORD_BLOCKS:
		return profile->keeps & KEEP_LINES ? load_lines(loader, record, error) : 0;
	case RECORD_SAMPLE:
		return load_sample(loader, record, error);
	case RECORD_IMAGE:
		return load_image(loader, record, error);
	case RECORD_GAP:
		return load_gap(loader, record, error);
	case RECORD_INFERENCE:
		return load_inference(loader, record, error);
	case RECORD_BEGIN:
		return load_begin(loader, record, error);
	case RECORD_WINDOW:
		return load_window(loader, record, error);
	case RECORD_ROUND:
		return load_round(loader, record, error);
	case RECORD_END:
		return load_end(loader, record, error);
	case RECORD_PACKET:
	case RECORD_ELEMENT:
		profile_weigh(profile, INPUT_LISTINGS, 1);
		return profile->keeps & KEEP_LISTINGS ? pass_to_streamer(loader, record, error) : 0;
	case RECORD_CALL:
		profile_weigh(profile, INPUT_CALLS, 1);
		return pass_to_streamer(loader, record, error);
	case RECORD_CODE:
		return profile->keeps & KEEP_CODE ? load_code(profile, record, error) : 0;
	case RECORD_WEIGHT:
		return profile_weights_load(&profile->weights, record, error);
	case RECORD_TASK:
		if (profile->keeps & KEEP_THREADS)
			thread_names_load(&loader->thread_names, record);
		return pass_to_streamer(loader, record, error);
	case RECORD_OTHER:
		note_unknown(profile, record);
		return 0;
	default:
		return 0;
	}
}

/* Records of one type come in long runs. */
static void load_waiting(struct loader *loader, struct reader *reader,
			 const char *(*load_line)(struct loader *loader, const char *line))
{
	const char *end, *next;
	const char *line = reader_waiting(reader, &end);
	uint64_t taken = 0;

	for (; line < end && (next = load_line(loader, line)); line = next)
		taken++;
	reader_skip(reader, line, taken);
}

int load_records(struct loader *loader, int fd, const char *name, struct error *error)
{
	struct reader *reader = reader_new(fd, name, loader->unframed);
	unsigned keeps = loader->profile->keeps;
	struct scaled_fields scaled = {0};
	struct record record;
	int status;

	while ((status = reader_next(reader, &record, error)) > 0) {
		if (loader->weight)
			record_scale(&record, loader->weight, &scaled);
		if ((status = load_record(loader, &record, error)))
			break;
		if (loader->weight || (is_count(&record) && !basis_admits_counts(loader)))
			continue;
		if (record.type == RECORD_STACK && (keeps & KEEP_STACKS))
			load_waiting(loader, reader, load_stack_line);
		else if (record.type == RECORD_RANGE && (keeps & KEEP_COUNTS))
			load_waiting(loader, reader, load_range_line);
		else if (record.type == RECORD_BRANCH && (keeps & KEEP_COUNTS))
			load_waiting(loader, reader, load_branch_line);
	}
	reader_free(reader);
	scaled_fields_free(&scaled);
	thread_names_free(&loader->thread_names);
	forget_ids(loader);
	names_free(&loader->total_names);
	VEC_FREE(&loader->windowed_totals);
	return status;
}
