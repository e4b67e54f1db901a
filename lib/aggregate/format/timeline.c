/* Timelines: a slice for each call, or for each run of samples that share a frame. Calls are
 * written as they arrive. Samples are sorted first, since perf stores each CPU's together. */
#include "aggregate/format/events.h"
#include "aggregate/format/formats.h"
#include "aggregate/format/slices.h"
#include "aggregate/format/sorter.h"
#include "aggregate/shortfall.h"
#include "base/number.h"

/* Where the period is not a time: how long a sample lasts, and the pause that ends a slice. */
enum { SAMPLE_NANOSECONDS = 1000000, PAUSE_NANOSECONDS = 12000000 };

struct timeline_thread {
	struct slice_stack stack;
	/* Frames from this depth on were last seen at `now`. Whether trace was lost there, or
	 * ended, shows later. */
	uint64_t unseen_depth;
	bool has_unseen;
	uint64_t last_arrival; /* the time of the sample that came last */
	/* After `now`: the end of its last sample, and of waiting for the next. */
	uint64_t lasts, idle;
};

struct timed_sample {
	uint64_t time, number; /* a sample without a time stays after the one that it came after */
	uint64_t lasts;
	uint32_t track, node;
	bool has_time, lasts_its_period;
};

struct timeline_writer {
	struct tracks tracks;
	struct slices *slices;
	struct sorter *samples;
	uint64_t sample_count;
	size_t first_thread; /* of the stream being read */
	VEC(const struct frame *) frames;
	const char *event;	 /* what is shown: the event of samples, or calls_event */
	const char *other_event; /* the first that is not */
	uint64_t other_samples, other_calls;
	bool failed;
	struct error failure;
};

static const char calls_event[] = "calls";

/* Unless --event names one, the first to arrive is shown, since we cannot look ahead. */
static bool is_shown(struct timeline_writer *timeline, const struct record *record)
{
	bool is_call = record->type == RECORD_CALL;
	const char *event =
		is_call ? calls_event : event_name(field_text_or(record, "event", NULL));
	struct names *names = &timeline->tracks.namer.names;

	if (!timeline->event)
		timeline->event = names_share(names, event);
	if (strcmp(timeline->event, event) == 0)
		return true;
	if (!timeline->other_event)
		timeline->other_event = names_share(names, event);
	if (is_call)
		timeline->other_calls++;
	else
		timeline->other_samples = add_saturating(timeline->other_samples,
							 field_number_or(record, "count", 1));
	return false;
}

static int report_others(const struct timeline_writer *timeline, struct error *error)
{
	const struct format_job *job = timeline->tracks.job;
	char *why;
	int status;

	if (!timeline->other_event || job->view->event)
		return 0;
	why = must_asprintf("showing only %s; for other samples give, for example, --event %s",
			    timeline->event, timeline->other_event);
	status = shortfall_leave_out(job, timeline->other_samples, "samples", why, error) ||
		 shortfall_leave_out(job, timeline->other_calls, "call records", why, error);
	free(why);
	return -status;
}

static void add_call(struct timeline_writer *timeline, const struct streamed *streamed)
{
	struct timeline_thread *thread = tracks_find(&timeline->tracks, streamed->record);
	struct slice_stack *stack = &thread->stack;
	struct call_event call =
		tracks_read_call(&timeline->tracks, &stack->track, streamed->record);
	bool is_lost = call.unseen && !call.enters;

	if (thread->has_unseen && !is_lost)
		slices_leave(timeline->slices, stack, thread->unseen_depth, "[not traced]");
	if (call.axis == stack->track.axis)
		stack->now =
			max_u64(stack->now, multiply_saturating(call.at, axis_scale(call.axis)));
	thread->has_unseen = is_lost;
	thread->unseen_depth = call.depth;
	if (!is_lost)
		slices_leave(timeline->slices, stack, call.depth, NULL);
	if (call.enters && tracks_keep_image(&timeline->tracks, streamed->image))
		slices_enter(timeline->slices, stack, call.depth,
			     tracks_function(&timeline->tracks, streamed));
}

DEFINE_ORDER(earliest_first, struct timed_sample, time, number)

static void keep_sample(struct timeline_writer *timeline, const struct streamed *streamed)
{
	const struct record *record = streamed->record;
	struct timeline_thread *thread = tracks_find(&timeline->tracks, record);
	const char *unit = event_unit(timeline->event, field_text_or(record, "unit", NULL));
	uint64_t period = strcmp(unit, "nanoseconds") ? 0 : field_number_or(record, "period", 0);
	struct timed_sample sample;

	memset(&sample, 0, sizeof sample); /* its padding goes to a file too */
	sample.time = thread->last_arrival = field_time_or(record, "time", thread->last_arrival);
	sample.has_time = field_find(record, "time");
	sample.number = timeline->sample_count++;
	sample.lasts =
		period ? period
		       : multiply_saturating(SAMPLE_NANOSECONDS, field_number(record, "count"));
	sample.lasts_its_period = period;
	sample.track = thread->stack.track.index;
	sample.node = streamed->node;
	thread->stack.track.axis = WEIGHT_TIME;
	sorter_add(timeline->samples, &sample);
}

static void end_samples(struct timeline_writer *timeline, struct timeline_thread *thread)
{
	thread->stack.now = add_saturating(thread->stack.now, thread->lasts);
	slices_leave(timeline->slices, &thread->stack, 0, NULL);
}

static void advance_to_sample(struct timeline_writer *timeline, struct timeline_thread *thread,
			      const struct timed_sample *sample)
{
	struct slice_stack *stack = &thread->stack;
	uint64_t time = sample->has_time ? sample->time : add_saturating(stack->now, thread->lasts);

	if (time > add_saturating(stack->now, thread->idle))
		end_samples(timeline, thread);
	stack->now = max_u64(stack->now, time);
	thread->lasts = sample->lasts;
	thread->idle = max_u64(multiply_saturating(sample->lasts, 2),
			       sample->lasts_its_period ? 0 : PAUSE_NANOSECONDS);
}

static void list_frames(struct timeline_writer *timeline, uint32_t leaf)
{
	const struct profile *profile = timeline->tracks.job->profile;

	timeline->frames.count = 0;
	for (uint32_t node = leaf; node != NO_ID;
	     node = tree_at(&profile->sampled, node)->key.parent) {
		const struct frame *frame = profile_frame(profile, &profile->sampled, node);

		if (!(frame->flags & FRAME_THREAD) &&
		    tracks_keep_image(&timeline->tracks, frame->image))
			VEC_PUSH(&timeline->frames, frame);
	}
}

static void add_sample(void *state, const void *item)
{
	struct timeline_writer *timeline = state;
	const struct timed_sample *sample = item;
	struct timeline_thread *thread = table_at(&timeline->tracks.table, sample->track);
	struct slice_stack *stack = &thread->stack;
	uint64_t depth = 0;

	advance_to_sample(timeline, thread, sample);
	for (list_frames(timeline, sample->node); timeline->frames.count; depth++) {
		const char *name = namer_frame(&timeline->tracks.namer,
					       timeline->frames.items[--timeline->frames.count]);

		if (depth < stack->open.count && stack->open.items[depth].name == name)
			continue;
		slices_leave(timeline->slices, stack, depth, NULL);
		slices_enter(timeline->slices, stack, depth, name);
	}
	slices_leave(timeline->slices, stack, depth, NULL);
}

static void add_kept_samples(struct timeline_writer *timeline)
{
	if (!timeline->failed)
		timeline->failed =
			sorter_replay(timeline->samples, add_sample, timeline, &timeline->failure);
}

/* A buffer that is still filling may hold older samples than those so far. */
static void end_round(struct timeline_writer *timeline, const struct record *round)
{
	if (field_time_or(round, "next_start_time", 0) >= field_time(round, "time"))
		add_kept_samples(timeline);
}

static void end_stream(struct timeline_writer *timeline)
{
	struct table *threads = &timeline->tracks.table;

	add_kept_samples(timeline);
	for (; timeline->first_thread < threads->count; timeline->first_thread++) {
		struct timeline_thread *thread = table_at(threads, timeline->first_thread);

		if (thread->has_unseen)
			slices_abandon(timeline->slices, &thread->stack);
		end_samples(timeline, thread);
		VEC_FREE(&thread->stack.open);
	}
	timeline->tracks.stream++;
}

static void add_record(void *state, const struct streamed *streamed)
{
	struct timeline_writer *timeline = state;
	const struct record *record = streamed->record;

	if (record->type == RECORD_END)
		end_stream(timeline);
	else if (record->type == RECORD_ROUND)
		end_round(timeline, record);
	else if (record->type == RECORD_TASK)
		tracks_find(&timeline->tracks, record);
	else if (record->type == RECORD_CALL && is_shown(timeline, record))
		add_call(timeline, streamed);
	else if (record->type == RECORD_SAMPLE && is_shown(timeline, record))
		keep_sample(timeline, streamed);
}

static void *open_timeline(const struct format_job *job, const struct slice_writer *writer)
{
	struct timeline_writer *timeline = must_calloc(1, sizeof *timeline);

	timeline->tracks = tracks_new(job, sizeof(struct timeline_thread));
	timeline->slices = slices_new(&timeline->tracks, writer);
	timeline->samples = sorter_new(sizeof(struct timed_sample), earliest_first);
	timeline->event = job->view->event;
	return timeline;
}

/* A plain number of instructions or cycles must not pass for a time. */
static int explain_axis(const struct tracks *tracks, struct error *error)
{
	const struct view_options *options = tracks->job->view;
	bool interpolated = false;
	enum weight best = WEIGHT_INSTRUCTIONS;

	if (!tracks->has_axis[WEIGHT_INSTRUCTIONS])
		return 0;
	for (size_t i = 0; i < tracks->table.count; i++) {
		const struct track *track = table_at(&tracks->table, i);

		best = track->axis > best ? track->axis : best;
		interpolated |= track->interpolated;
	}
	if (best != WEIGHT_TIME && options->min_duration.is_time)
		return error_set(error,
				 "this timeline counts %s, not time: give --min-duration a number "
				 "of them, without a unit",
				 weight_unit(best));
	if (best != WEIGHT_TIME)
		remark("the timeline counts each thread's %s, and shows one as a microsecond",
		       weight_unit(best));
	else if (interpolated)
		remark("times between the trace's timestamps are interpolated");
	return 0;
}

static int finish_timeline(void *state, bool *empty, struct error *error)
{
	struct timeline_writer *timeline = state;

	if (timeline->failed)
		return error_set(error, "%s", timeline->failure.message);
	if (tracks_check_axis(&timeline->tracks, error) || explain_axis(&timeline->tracks, error) ||
	    report_others(timeline, error))
		return -1;
	return slices_finish(timeline->slices, empty, error);
}

static void close_timeline(void *state)
{
	struct timeline_writer *timeline = state;

	TABLE_EACH (struct timeline_thread, thread, &timeline->tracks.table)
		VEC_FREE(&thread->stack.open);
	VEC_FREE(&timeline->frames);
	sorter_free(timeline->samples);
	slices_free(timeline->slices);
	tracks_free(&timeline->tracks);
	free(timeline);
}

static void *open_chrome_trace(const struct format_job *job)
{
	return open_timeline(job, &chrome_trace_writer);
}

static void *open_track_events(const struct format_job *job)
{
	return open_timeline(job, &track_event_writer);
}

const struct format timeline_format = {
	.name = "timeline",
	.extension = "json",
	.summary = "calls or samples over time, as Chrome trace JSON",
	.keeps = KEEP_SAMPLES | KEEP_CALLS | KEEP_CODE,
	.needs = {.decode = "--emit calls"},
	.takes = TAKES_FUNCTION | TAKES_SLICES,
	.streamer = &(const struct format_streamer){open_chrome_trace, add_record, finish_timeline,
						    close_timeline},
};

const struct format perfetto_format = {
	.name = "perfetto",
	.extension = "pftrace",
	.summary = "the same in the Perfetto UI's own format, a fifth of the size",
	.keeps = KEEP_SAMPLES | KEEP_CALLS | KEEP_CODE,
	.needs = {.decode = "--emit calls"},
	.takes = TAKES_FUNCTION | TAKES_SLICES,
	.not_text = true,
	.streamer = &(const struct format_streamer){open_track_events, add_record, finish_timeline,
						    close_timeline},
};
