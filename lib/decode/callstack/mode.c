#include "decode/callstack/mode.h"

#include "decode/callstack/event_log.h"
#include "decode/listing/elements.h"

struct stacks_state {
	struct shared_finder finder;
	struct stacks *stacks;
	struct event_log *log;

	struct table exits;
	size_t exits_kept;
	uint64_t forget_before; /* a thread runs on for a moment, so this is an earlier round's time
				 */
};

enum { FEW_EXITS = 1024 };

struct thread_exit {
	int32_t key;
	uint64_t time; /* UINT64_MAX once the id is in use again */
};

struct stacks *stacks_of_mode(void *self)
{
	return ((struct stacks_state *)self)->stacks;
}

static uint32_t image_id(void *image_ids, struct image *image)
{
	return image_ids_get(image_ids, image);
}

static struct stack_output output_for(struct mode_context *shared)
{
	const struct decode_options *options = shared->options;
	struct stack_output output = {
		.records = options->stack_ranges ? STACK_RANGES : STACK_COUNTS,
		.writer = shared->image_ids.out,
		.self = &shared->image_ids,
		.image_id = image_id,
		.weight = options->weight,
		.keep_tail_callers = options->tail_callers,
	};

	if (options->emit != EMIT_COUNTS)
		output.records = STACK_CALLS;
	if (options->emit == EMIT_HISTORY)
		output.listing = element_listing(&shared->image_ids, true);
	return output;
}

static struct sink writer_for_worker(void *self)
{
	return event_log_add_writer(((struct stacks_state *)self)->log);
}

static struct sink open_stacks(struct mode_context *shared)
{
	struct stacks_state *state = must_calloc(1, sizeof *state);
	struct stack_output output = output_for(shared);

	state->finder = (struct shared_finder){
		function_finder_for_binaries(maps_symbols(shared->decode.maps)),
		&shared->decode.lock};
	state->exits = TABLE_OF(struct thread_exit);
	state->stacks = stacks_new(&state->finder, &output);
	shared->threads = shared->options->threads;
	state->log = event_log_new(state->stacks, &state->finder, &shared->threads);
	return (struct sink){.self = state, .for_worker = writer_for_worker};
}

static void drain_log(void *self)
{
	event_log_drain(((struct stacks_state *)self)->log);
}

static void take_gap(void *self, enum gap_reason reason)
{
	stacks_gap(stacks_of_mode(self), reason);
}

static void note_exit(struct stacks_state *state, const struct record *task, int32_t tid)
{
	struct thread_exit *exit = table_find(&state->exits, &tid);

	if (strcmp(field_text_or(task, "event", ""), "exit") == 0)
		((struct thread_exit *)table_add(&state->exits, &tid, NULL))->time =
			field_time_or(task, "time", UINT64_MAX);
	else if (exit)
		exit->time = UINT64_MAX;
}

static void forget_exited(void *self, uint64_t time)
{
	struct stacks_state *state = self;
	struct table kept = TABLE_OF(struct thread_exit);

	if (state->exits.count < state->exits_kept + state->exits_kept / 2 + FEW_EXITS)
		return;
	TABLE_EACH (const struct thread_exit, exit, &state->exits) {
		if (exit->time < state->forget_before)
			stacks_forget_thread(state->stacks, exit->key);
		else if (exit->time != UINT64_MAX)
			*(struct thread_exit *)table_add(&kept, &exit->key, NULL) = *exit;
	}
	stacks_compact_threads(state->stacks);
	table_free(&state->exits);
	state->exits = kept;
	state->exits_kept = kept.count;
	state->forget_before = time;
}

static void write_window(void *self, struct stream *stream)
{
	(void)stream;
	stacks_write_window(stacks_of_mode(self));
}

/* The maps have already checked the record. */
static void take_task(void *self, const struct record *task)
{
	int32_t tid = field_int_or(task, "tid", NO_TASK);
	int32_t parent_tid =
		field_int_or(task, "parent_tid", field_int_or(task, "parent_pid", NO_TASK));

	note_exit(self, task, tid);
	if (strcmp(field_text_or(task, "event", ""), "fork") == 0 &&
	    !field_flag(task, "synthetic") && parent_tid > 0 && parent_tid != tid)
		stacks_fork(stacks_of_mode(self), parent_tid, tid,
			    tid == field_int_or(task, "pid", NO_TASK));
}

static void finish_stacks(void *self, struct stream *stream)
{
	(void)stream;
	stacks_finish(stacks_of_mode(self));
}

static void report_disorder(void *self, struct stream *stream, struct disorder disorder)
{
	uint64_t stranded = stacks_stranded_instructions(stacks_of_mode(self));

	if (disorder.late)
		stream_inference(stream,
				 &(struct inference){INFERRED_LATE_TRACE, .count = disorder.late});
	if (stranded && (disorder.late || disorder.undated))
		stream_inference(stream,
				 &(struct inference){INFERRED_TRACE_ORDER, .count = stranded});
}

static void close_stacks(void *self)
{
	struct stacks_state *state = self;

	event_log_free(state->log);
	stacks_free(state->stacks);
	state->finder.finder.close(state->finder.finder.self);
	table_free(&state->exits);
	free(state);
}

const struct mode stacks_mode = {.open = open_stacks,
				 .drain = drain_log,
				 .gap = take_gap,
				 .task = take_task,
				 .round = forget_exited,
				 .window = write_window,
				 .finish = finish_stacks,
				 .disorder = report_disorder,
				 .close = close_stacks,
				 .merges_units = true};
