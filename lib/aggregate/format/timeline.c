/* Chrome's trace events, written as the records arrive: a slice for each call, or for each run of
 * samples that share a frame. Memory follows the threads and the depth of their stacks. */
#include "aggregate/format/events.h"
#include "aggregate/format/formats.h"
#include "aggregate/format/namer.h"
#include "aggregate/format/print.h"
#include "base/number.h"

enum {
	NANOSECONDS_IN_MICROSECOND = 1000,
	/* Where the period is not a time: how long a sample lasts, and the pause that ends a slice.
	 */
	SAMPLE_NANOSECONDS = 1000000,
	PAUSE_NANOSECONDS = 12000000,
	/* Linux's ids are below this, so the threads of later streams can be moved apart. */
	IDS_IN_STREAM = 1 << 22,
};

struct timeline_slice {
	uint64_t depth;
	const char *name;
};

struct timeline_thread {
	uint64_t key; /* the tid */
	uint64_t pid;
	const char *name;
	VEC(struct timeline_slice) open;
	uint64_t now; /* in nanoseconds; it never goes back */
	uint64_t lasts,
		idle; /* after `now`: the end of its last sample, and of waiting for the next */
	bool timed, shown;
};

struct timeline_writer {
	const struct format_job *job;
	struct namer namer;
	struct table threads;
	VEC(const struct frame *) stack;
	VEC(int8_t) matches; /* by image: 1 if --binary matches it, -1 if not, 0 if untried */
	const char *event;   /* what is shown: the event of samples, or calls_event */
	uint64_t stream;
	bool started, told_of_others;
};

static const char calls_event[] = "calls";

static void begin_event(struct timeline_writer *timeline, const struct timeline_thread *thread,
			const char *phase)
{
	struct writer *out = timeline->job->out;
	uint64_t shift = timeline->stream * IDS_IN_STREAM;

	print_text(out, timeline->started ? "," : "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	print_newline(out);
	print_text(out, "{\"ph\":\"");
	print_text(out, phase);
	print_decimal(out, "\",\"pid\":", thread->pid + shift);
	print_decimal(out, ",\"tid\":", thread->key + shift);
	out->first = false;
	timeline->started = true;
}

static void write_edge(struct timeline_writer *timeline, struct timeline_thread *thread,
		       const char *phase, const char *name)
{
	unsigned fraction = thread->now % NANOSECONDS_IN_MICROSECOND;
	struct writer *out = timeline->job->out;

	begin_event(timeline, thread, phase);
	write_number(out, "ts", thread->now / NANOSECONDS_IN_MICROSECOND);
	if (fraction)
		print_decimal(out, fraction < 10 ? ".00" : fraction < 100 ? ".0" : ".", fraction);
	write_text(out, "name", name);
	write_object_end(out);
	thread->shown = true;
}

static void enter(struct timeline_writer *timeline, struct timeline_thread *thread,
		  struct timeline_slice slice)
{
	VEC_PUSH(&thread->open, slice);
	write_edge(timeline, thread, "B", slice.name);
}

static void leave_from(struct timeline_writer *timeline, struct timeline_thread *thread,
		       uint64_t depth)
{
	while (thread->open.count && thread->open.items[thread->open.count - 1].depth >= depth)
		write_edge(timeline, thread, "E", thread->open.items[--thread->open.count].name);
}

static struct timeline_thread *thread_of(struct timeline_writer *timeline,
					 const struct record *record)
{
	int32_t tid = field_int_or(record, "tid", field_int_or(record, "pid", 0));
	int32_t pid = field_int_or(record, "pid", tid);
	const char *name = field_text_or(record, "comm", NULL);
	uint64_t key = tid < 0 ? 0 : (uint64_t)tid;
	struct timeline_thread *thread = table_add(&timeline->threads, &key, NULL);

	if (!thread->open.count)
		thread->pid = pid < 0 ? 0 : (uint64_t)pid;
	if (name)
		thread->name = namer_text(&timeline->namer, name);
	return thread;
}

static bool is_chosen(struct timeline_writer *timeline, const struct profile_image *image)
{
	if (!timeline->job->binary || !image)
		return !timeline->job->binary;
	while (timeline->matches.count <= image->index)
		VEC_PUSH(&timeline->matches, 0);
	if (!timeline->matches.items[image->index])
		timeline->matches.items[image->index] =
			profile_image_matches(image, timeline->job->binary) ? 1 : -1;
	return timeline->matches.items[image->index] > 0;
}

/* Unless --event names one, the first to arrive is shown, since we cannot look ahead. */
static bool is_shown(struct timeline_writer *timeline, const char *event)
{
	if (!timeline->event)
		timeline->event = names_share(&timeline->namer.names, event);
	if (strcmp(timeline->event, event) == 0)
		return true;
	if (!timeline->told_of_others && !timeline->job->view->event)
		remark("showing only %s; for other samples give, for example, --event %s",
		       timeline->event, event);
	timeline->told_of_others = true;
	return false;
}

static void add_call(struct timeline_writer *timeline, const struct streamed *call)
{
	static const char *const events[] = {"exit", "enter"};
	const struct record *record = call->record;
	struct timeline_thread *thread = thread_of(timeline, record);
	uint64_t depth = field_number(record, "depth");
	uint64_t time = field_time_or(record, "time", 0);
	bool enters = field_choice(record, "event", events, COUNT_OF(events), -1) == 1;

	thread->timed |= field_find(record, "time") != NULL;
	if (!thread->timed)
		time = multiply_saturating(field_number(record, "insns"),
					   NANOSECONDS_IN_MICROSECOND);
	thread->now = max_u64(thread->now, time);
	leave_from(timeline, thread, depth);
	if (enters && is_chosen(timeline, call->image)) {
		struct frame frame = {
			.image = (struct profile_image *)call->image,
			.offset = field_address_or(record, "offset", NO_VADDR),
			.vaddr = field_address_or(record, "vaddr", NO_VADDR),
			.symbol = names_share(&timeline->namer.names,
					      field_text_or(record, "symbol", NULL)),
		};

		enter(timeline, thread,
		      (struct timeline_slice){depth, namer_frame(&timeline->namer, &frame)});
	}
}

static void end_samples(struct timeline_writer *timeline, struct timeline_thread *thread)
{
	thread->now = add_saturating(thread->now, thread->lasts);
	leave_from(timeline, thread, 0);
}

static void advance_to_sample(struct timeline_writer *timeline, struct timeline_thread *thread,
			      const struct record *record)
{
	const char *unit = event_unit(timeline->event, field_text_or(record, "unit", NULL));
	uint64_t period = strcmp(unit, "nanoseconds") ? 0 : field_number_or(record, "period", 0);
	uint64_t time = field_time_or(record, "time", add_saturating(thread->now, thread->lasts));

	if (time > add_saturating(thread->now, thread->idle))
		end_samples(timeline, thread);
	thread->now = max_u64(thread->now, time);
	thread->lasts =
		period ? period
		       : multiply_saturating(SAMPLE_NANOSECONDS, field_number(record, "count"));
	thread->idle =
		max_u64(multiply_saturating(thread->lasts, 2), period ? 0 : PAUSE_NANOSECONDS);
}

static void add_sample(struct timeline_writer *timeline, const struct streamed *sample)
{
	const struct profile *profile = timeline->job->profile;
	struct timeline_thread *thread = thread_of(timeline, sample->record);
	uint64_t depth = 0;

	advance_to_sample(timeline, thread, sample->record);
	timeline->stack.count = 0;
	for (uint32_t node = sample->node; node != NO_ID;
	     node = tree_at(&profile->sampled, node)->key.parent) {
		const struct frame *frame =
			frames_at(&profile->frames, tree_at(&profile->sampled, node)->key.frame);

		if (!(frame->flags & FRAME_THREAD) && is_chosen(timeline, frame->image))
			VEC_PUSH(&timeline->stack, frame);
	}
	for (; timeline->stack.count; depth++) {
		const char *name = namer_frame(&timeline->namer,
					       timeline->stack.items[--timeline->stack.count]);

		if (depth < thread->open.count && thread->open.items[depth].name == name)
			continue;
		leave_from(timeline, thread, depth);
		enter(timeline, thread, (struct timeline_slice){depth, name});
	}
	leave_from(timeline, thread, depth);
}

static void forget_threads(struct timeline_writer *timeline)
{
	TABLE_EACH (struct timeline_thread, thread, &timeline->threads)
		VEC_FREE(&thread->open);
	table_free(&timeline->threads);
}

static void end_stream(struct timeline_writer *timeline)
{
	struct writer *out = timeline->job->out;

	TABLE_EACH (struct timeline_thread, thread, &timeline->threads) {
		end_samples(timeline, thread);
		if (!thread->shown || !thread->name)
			continue;
		begin_event(timeline, thread, "M");
		write_text(out, "name", "thread_name");
		write_object(out, "args");
		write_text(out, "name", thread->name);
		write_object_end(out);
		write_object_end(out);
	}
	forget_threads(timeline);
	timeline->stream++;
}

static void add_record(void *state, const struct streamed *streamed)
{
	const struct record *record = streamed->record;

	if (record->type == RECORD_END)
		end_stream(state);
	else if (record->type == RECORD_TASK)
		thread_of(state, record);
	else if (record->type == RECORD_CALL && is_shown(state, calls_event))
		add_call(state, streamed);
	else if (record->type == RECORD_SAMPLE &&
		 is_shown(state, event_name(field_text_or(record, "event", NULL))))
		add_sample(state, streamed);
}

static void *open_timeline(const struct format_job *job)
{
	struct timeline_writer timeline = {.job = job,
					   .namer = namer_new(job->view),
					   .threads = TABLE_OF(struct timeline_thread),
					   .event = job->view->event};

	return must_memdup(&timeline, sizeof timeline);
}

static bool finish_timeline(void *state)
{
	const struct timeline_writer *timeline = state;

	print_text(timeline->job->out, timeline->started ? "\n]}\n" : "{\"traceEvents\":[]}\n");
	return timeline->started;
}

static void close_timeline(void *state)
{
	struct timeline_writer *timeline = state;

	forget_threads(timeline);
	VEC_FREE(&timeline->stack);
	VEC_FREE(&timeline->matches);
	namer_free(&timeline->namer);
	free(timeline);
}

static const struct format_streamer streamer = {open_timeline, add_record, finish_timeline,
						close_timeline};

const struct format timeline_format = {
	.name = "timeline",
	.summary = "calls or samples over time, for the Perfetto UI",
	.keeps = KEEP_SAMPLES | KEEP_CALLS,
	.needs = {.decode = "--emit calls"},
	.streamer = &streamer,
};
