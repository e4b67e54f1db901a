#include "aggregate/format/tracks.h"

#include "aggregate/format/weights.h"

struct matched_function {
	const char *key;
	bool kept;
};

struct tracks tracks_new(const struct format_job *job, size_t entry_size)
{
	struct tracks tracks = {.job = job,
				.namer = namer_new(job->view),
				.table = TABLE_OF(struct track),
				.functions = TABLE_OF(struct matched_function)};

	tracks.table.entry_size = entry_size;
	return tracks;
}

void tracks_free(struct tracks *tracks)
{
	namer_free(&tracks->namer);
	table_free(&tracks->table);
	table_free(&tracks->functions);
	VEC_FREE(&tracks->binaries);
}

static const char *name_in_record(struct tracks *tracks, const struct record *record)
{
	const char *name = field_text_or(record, "comm", NULL);
	struct track like = {.key.stream = tracks->stream};
	const struct track *parent;

	if (name || record->type != RECORD_TASK)
		return name ? namer_text(&tracks->namer, name) : NULL;
	like.key.tid = field_int_or(record, "parent_tid", 0);
	parent = like.key.tid > 0 && !field_flag(record, "synthetic")
			 ? table_find(&tracks->table, &like.key)
			 : NULL;
	return parent ? parent->name : NULL;
}

void *tracks_find(struct tracks *tracks, const struct record *record)
{
	int32_t pid = field_int_or(record, "pid", -1);
	struct track like = {.key = {tracks->stream, field_int_or(record, "tid", pid), 0}};
	const char *name = name_in_record(tracks, record);
	struct track *track;
	bool added;

	if (like.key.tid <= 0) {
		like.key.tid = 0;
		like.key.lane =
			field_int_or(record, record->type == RECORD_SAMPLE ? "cpu" : "unit", 0);
	}
	track = table_add(&tracks->table, &like.key, &added);
	if (added) {
		track->index = (uint32_t)table_index(&tracks->table, track);
		track->pid = like.key.tid;
	}
	track->pid = pid < 0 ? track->pid : pid;
	track->name = name ? name : track->name;
	return track;
}

bool tracks_keep_image(struct tracks *tracks, const struct profile_image *image)
{
	const regex_t *pattern = tracks->job->binary;

	if (!pattern || !image)
		return !pattern;
	while (tracks->binaries.count <= image->index)
		VEC_PUSH(&tracks->binaries, 0);
	if (!tracks->binaries.items[image->index])
		tracks->binaries.items[image->index] =
			profile_image_matches(image, pattern) ? 1 : -1;
	return tracks->binaries.items[image->index] > 0;
}

bool tracks_keep_function(struct tracks *tracks, const char *name)
{
	struct matched_function *function;
	bool added;

	if (!tracks->job->view->function.text)
		return true;
	function = table_add(&tracks->functions, (const void *)&name, &added);
	if (added)
		function->kept = namer_matches(&tracks->namer, name);
	return function->kept;
}

const char *tracks_function(struct tracks *tracks, const struct streamed *streamed)
{
	const struct record *record = streamed->record;
	struct frame frame = {
		.image = (struct profile_image *)streamed->image,
		.offset = field_address_or(record, "offset", NO_VADDR),
		.vaddr = field_address_or(record, "vaddr", NO_VADDR),
		.symbol = names_share(&tracks->namer.names, field_text_or(record, "symbol", NULL)),
	};

	return namer_frame(&tracks->namer, &frame);
}

static enum weight choose_axis(const struct view_options *options, const bool *has)
{
	if (options->weight == BY_INSTRUCTIONS || view_trace_weight(options) != WEIGHT_INSTRUCTIONS)
		return view_trace_weight(options);
	return has[WEIGHT_TIME]	    ? WEIGHT_TIME
	       : has[WEIGHT_CYCLES] ? WEIGHT_CYCLES
				    : WEIGHT_INSTRUCTIONS;
}

struct call_event tracks_read_call(struct tracks *tracks, struct track *track,
				   const struct record *record)
{
	static const char *const events[] = {"exit", "enter"};
	const bool has[WEIGHTS] = {true, field_find(record, "cycles"), field_find(record, "time")};
	struct call_event call = {
		.enters = field_choice(record, "event", events, COUNT_OF(events), -1) == 1,
		.unseen = field_flag(record, "unseen"),
		.depth = field_number(record, "depth"),
		.axis = choose_axis(tracks->job->view, has),
		.insns = field_number_or(record, "insns", 0),
	};

	call.placed = has[call.axis];
	call.at = call.axis == WEIGHT_TIME     ? field_time_or(record, "time", 0)
		  : call.axis == WEIGHT_CYCLES ? field_number_or(record, "cycles", 0)
					       : field_number(record, "insns");
	for (enum weight axis = 0; axis < WEIGHTS; axis++)
		tracks->has_axis[axis] |= has[axis];
	track->axis = call.axis > track->axis ? call.axis : track->axis;
	track->interpolated |= call.axis == WEIGHT_TIME && field_find(record, "interpolated");
	return call;
}

int tracks_check_axis(const struct tracks *tracks, struct error *error)
{
	enum weight weight = choose_axis(tracks->job->view, tracks->has_axis);

	if (!tracks->has_axis[WEIGHT_INSTRUCTIONS] || tracks->has_axis[weight])
		return 0;
	return weight_fail_unrecorded(weight, error);
}
