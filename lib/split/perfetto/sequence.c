#include "split/perfetto/sequence.h"

#include "base/number.h"

enum {
	FLAG_STATE_CLEARED = 1,
	FLAG_NEEDS_STATE = 2,
	UNWIND_ERROR_NONE = 1,
	SKIP_NOT_IN_SCOPE = 4,
};

static const struct sample_facts no_facts = {
	.time = UNKNOWN_TIME, .pid = -1, .tid = -1, .cpu = -1, .count = 1};

static int reset(struct sequence *sequence, bool is_void, struct samples *samples,
		 struct error *error)
{
	if (heap_flush(&sequence->heap, &sequence->tables, samples, error))
		return -1;
	interned_clear(&sequence->tables);
	sequence->defaults = (struct sequence_defaults){0};
	sequence->has_microseconds &= !is_void;
	sequence->is_void = is_void;
	return 0;
}

int sequence_interrupt(struct sequence *sequence, struct samples *samples, struct error *error)
{
	return reset(sequence, true, samples, error);
}

static void set_defaults(struct sequence *sequence, const Perfetto__Defaults *given,
			 struct first_pass *first_pass)
{
	struct sequence_defaults *defaults = &sequence->defaults;

	*defaults = (struct sequence_defaults){.clock = given->clock};
	if (given->perf && given->perf->timebase)
		defaults->perf_event = first_pass_share(first_pass, given->perf->timebase->name);
	if (given->stack && given->stack->counter)
		defaults->counter = context_of_counter(first_pass, given->stack->counter);
}

static void set_thread(struct sequence *sequence, const Perfetto__Thread *thread)
{
	sequence->has_thread = true;
	sequence->pid = thread->has_pid ? thread->pid : -1;
	sequence->tid = thread->has_tid ? thread->tid : -1;
	if (thread->has_microseconds) {
		sequence->has_microseconds = true;
		sequence->microseconds = thread->microseconds;
	}
}

static int write_callstack(struct sequence *sequence, uint64_t callstack,
			   const struct sample_facts *facts, struct samples *samples,
			   struct error *error)
{
	if (!interned_resolve(&sequence->tables, callstack, samples))
		return 0;
	return samples_write(samples, facts, &samples->stack, error);
}

/* The counter in a PerfSample runs on between samples, so each weighs 1. */
static int add_perf_sample(struct sequence *sequence, const Perfetto__PerfSample *sample,
			   struct sample_facts facts, struct samples *samples, struct error *error)
{
	uint64_t *totals = samples->totals;

	totals[TOTAL_LOST_RECORDS] =
		add_saturating(totals[TOTAL_LOST_RECORDS], sample->records_lost);
	totals[TOTAL_SKIPPED_SAMPLES] +=
		sample->has_skip_reason && sample->skip_reason != SKIP_NOT_IN_SCOPE;
	if (!sample->has_callstack)
		return 0;
	totals[TOTAL_UNWIND_ERRORS] +=
		sample->has_unwind_error && sample->unwind_error != UNWIND_ERROR_NONE;
	facts.pid = sample->has_pid ? sample->pid : -1;
	facts.tid = sample->has_tid ? sample->tid : -1;
	facts.cpu = sample->has_cpu ? sample->cpu : -1;
	facts.event = sequence->defaults.perf_event;
	return write_callstack(sequence, sample->callstack, &facts, samples, error);
}

/* Times count from the thread's reference or, failing that, from the packet's. */
static int add_streamed(struct sequence *sequence, const Perfetto__Streamed *streamed,
			struct sample_facts facts, struct samples *samples, struct error *error)
{
	if (sequence->has_thread) {
		facts.pid = sequence->pid;
		facts.tid = sequence->tid;
	}
	for (size_t i = 0; i < streamed->n_callstacks; i++) {
		uint64_t step = i < streamed->n_microseconds ? streamed->microseconds[i] : 0;

		sequence->microseconds += step;
		if (sequence->has_microseconds)
			facts.time = first_pass_time(&samples->first_pass, CLOCK_ID_MONOTONIC,
						     sequence->microseconds * 1000);
		else if (facts.time != UNKNOWN_TIME)
			facts.time += step * 1000;
		if (write_callstack(sequence, streamed->callstacks[i], &facts, samples, error))
			return -1;
	}
	return 0;
}

/* False if the id is given and unknown. */
static bool look_up(const struct sequence *sequence, enum context_kind kind, uint64_t id,
		    struct sample_context *context)
{
	const struct sample_context *found = interned_context(&sequence->tables, kind, id);

	if (found)
		*context = *found;
	return found || !id;
}

static bool read_contexts(const struct sequence *sequence, const Perfetto__StackSample *sample,
			  struct sample_facts *facts, struct first_pass *first_pass)
{
	struct sample_context task = {.pid = -1, .tid = -1};
	struct sample_context execution = {.cpu = -1};
	struct sample_context counter = sequence->defaults.counter;

	if (sample->task)
		task = context_of_task(sample->task);
	if (sample->execution)
		execution = context_of_execution(sample->execution);
	if (sample->counter)
		counter = context_of_counter(first_pass, sample->counter);
	if (!look_up(sequence, CONTEXT_TASK, sample->task_id, &task) ||
	    !look_up(sequence, CONTEXT_EXECUTION, sample->execution_id, &execution) ||
	    !look_up(sequence, CONTEXT_COUNTER, sample->counter_id, &counter))
		return false;
	facts->pid = task.pid;
	facts->tid = task.tid;
	facts->cpu = execution.cpu;
	facts->event = counter.event;
	facts->has_period = sample->has_weight;
	facts->period = multiply_saturating(sample->weight, max_u64(counter.multiplier, 1));
	facts->unit = sample->has_weight ? counter.unit : NULL;
	return true;
}

static int add_stack_sample(struct sequence *sequence, const Perfetto__StackSample *sample,
			    struct sample_facts facts, struct samples *samples, struct error *error)
{
	struct first_pass *first_pass = &samples->first_pass;

	if (!read_contexts(sequence, sample, &facts, first_pass)) {
		samples->totals[TOTAL_INVALID_CONTEXT_IDS]++;
		return 0;
	}
	if (sample->has_callstack)
		return write_callstack(sequence, sample->callstack, &facts, samples, error);
	if (!sample->stack || !sample->stack->n_frames) {
		samples->totals[sample->stack ? TOTAL_EMPTY_CALLSTACKS : TOTAL_SKIPPED_SAMPLES]++;
		return 0;
	}
	samples->stack.count = 0;
	for (size_t i = 0; i < sample->stack->n_frames; i++) {
		const Perfetto__Line *line = sample->stack->frames[i];
		struct frame_facts frame = {.own = {first_pass_share(first_pass, line->function),
						    first_pass_share(first_pass, line->file),
						    line->line}};

		VEC_PUSH(&samples->stack, samples_frame(samples, &frame));
	}
	return samples_write(samples, &facts, &samples->stack, error);
}

static int add_samples(struct sequence *sequence, const Perfetto__Packet *packet,
		       struct samples *samples, struct error *error)
{
	struct sample_facts facts = no_facts;

	if (packet->has_time)
		facts.time = first_pass_time(
			&samples->first_pass,
			packet->has_clock ? packet->clock : sequence->defaults.clock, packet->time);
	if (packet->perf_sample)
		return add_perf_sample(sequence, packet->perf_sample, facts, samples, error);
	if (packet->streamed)
		return add_streamed(sequence, packet->streamed, facts, samples, error);
	if (packet->stack_sample)
		return add_stack_sample(sequence, packet->stack_sample, facts, samples, error);
	return heap_add(&sequence->heap, packet->heap, facts.time, &sequence->tables, samples,
			error);
}

int sequence_add(struct sequence *sequence, const Perfetto__Packet *packet, struct samples *samples,
		 struct error *error)
{
	bool cleared = packet->cleared || packet->flags & FLAG_STATE_CLEARED;
	const Perfetto__Thread *thread = packet->track ? packet->track->thread : packet->thread;

	/* Every sequence's first packet is marked as following a drop. */
	samples->totals[TOTAL_PACKET_DROPS] += packet->dropped && sequence->has_samples;
	if ((cleared || packet->dropped) && reset(sequence, !cleared, samples, error))
		return -1;
	if (packet->interned && !sequence->is_void)
		interned_add(&sequence->tables, &samples->first_pass, packet->interned);
	if (packet->defaults)
		set_defaults(sequence, packet->defaults, &samples->first_pass);
	if (thread)
		set_thread(sequence, thread);
	if (!packet->perf_sample && !packet->streamed && !packet->stack_sample && !packet->heap)
		return 0;
	sequence->has_samples = true;
	if (sequence->is_void && packet->flags & FLAG_NEEDS_STATE) {
		samples->totals[TOTAL_SKIPPED_PACKETS]++;
		return 0;
	}
	return add_samples(sequence, packet, samples, error);
}

int sequence_finish(struct sequence *sequence, struct samples *samples, struct error *error)
{
	if (heap_flush(&sequence->heap, &sequence->tables, samples, error))
		return -1;
	return heap_finish(&sequence->heap, samples, error);
}

void sequence_free(struct sequence *sequence)
{
	interned_clear(&sequence->tables);
	heap_free(&sequence->heap);
}
