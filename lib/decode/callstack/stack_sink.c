/* Applies a trace stream's elements to the shadow stack of whichever thread it runs. */
#include "decode/callstack/threads.h"

enum { EXCEPTION_SYSTEM_CALL = 2 };

static bool has_thread(const struct stack_stream *trace)
{
	return trace->thread != &trace->stacks->nobody;
}

static bool counts_ranges(const struct stack_stream *trace)
{
	return trace->stacks->output.records == STACK_RANGES && !trace->thread->shadow.unselected;
}

static void take_branch(struct stack_stream *trace, const struct place *target)
{
	struct shadow *shadow = &trace->thread->shadow;

	trace->awaits_target = false;
	if (counts_ranges(trace))
		call_tree_count_branch(&trace->stacks->shared.tree, shadow->node, &shadow->last,
				       shadow->branch, target);
	shadow_branch(shadow, target);
	stacks_limit_tree(trace->stacks);
}

static void give_up_on_target(struct stack_stream *trace)
{
	if (trace->awaits_target)
		take_branch(trace, NULL);
}

static void forget_stack(struct stack_stream *trace)
{
	shadow_forget(&trace->thread->shadow);
	forks_lose_parent(&trace->stacks->forks, trace->thread->position.tid);
}

/* A thread that was not running here may have run in trace that another unit lost. */
static void note_losses(struct stack_stream *trace)
{
	struct traced_thread *thread = trace->thread;

	if (thread->losses != trace->stacks->losses && thread->shadow.state != SHADOW_RUNNING)
		forget_stack(trace);
	thread->losses = trace->stacks->losses;
}

static void release_thread(struct stack_stream *trace)
{
	if (!has_thread(trace))
		return;
	give_up_on_target(trace);
	note_losses(trace);
	shadow_suspend(&trace->thread->shadow);
	trace->thread->trace = NULL;
	trace->thread = &trace->stacks->nobody;
}

static void take_thread(struct stack_stream *trace)
{
	struct traced_thread *thread = stacks_thread(trace);
	struct thread_position *position = &thread->position;

	if (thread->trace)
		release_thread(thread->trace);
	thread->migrated |= position->unit != trace->position.unit;
	position->pid = trace->context.pid;
	position->tid = trace->context.tid;
	position->cpu = trace->position.cpu;
	position->session = trace->position.session;
	position->unit = trace->position.unit;
	position->chunk = trace->position.chunk;
	thread->trace = trace;
	trace->thread = thread;
	if (!trace->selected)
		shadow_select(&thread->shadow, false);
}

/* The shadow of the thread that an element is about, with nothing left pending. */
static struct shadow *current_shadow(struct stack_stream *trace)
{
	give_up_on_target(trace);
	if (!has_thread(trace))
		take_thread(trace);
	note_losses(trace);
	return &trace->thread->shadow;
}

static void move_clock(struct traced_thread *thread, uint64_t time, enum interpolation how)
{
	if (time <= thread->position.time)
		return;
	thread->position.time = time;
	thread->position.interpolation = how;
}

/* `cost` is that of the range that begins there. */
static __attribute__((noinline)) void arrive(struct stack_stream *trace, const struct place *place,
					     const struct range_cost *cost)
{
	struct shadow *shadow = current_shadow(trace);
	struct traced_thread *thread = trace->thread;
	uint64_t restarts = shadow->restarts;

	if (cost->time)
		move_clock(thread, cost->time - cost->nanoseconds,
			   cost->has_cycles ? BY_CYCLES : BY_INSTRUCTIONS);
	else
		move_clock(thread, trace->position.time, NOT_INTERPOLATED);
	thread->position.has_cycles |= cost->has_cycles;
	if (shadow->state == SHADOW_RUNNING && place->addr != shadow->next)
		shadow_suspend(shadow);
	if (shadow->state != SHADOW_RUNNING && trace->context.level == 0)
		forks_inherit(&trace->stacks->forks, trace->context.tid, place->addr, shadow);
	shadow_arrive(shadow, place, trace->context.level);
	shadow_select(shadow, trace->selected);
	if (shadow->restarts && !restarts)
		thread->restarted_at = shadow->insns;
	stacks_limit_tree(trace->stacks);
}

static inline struct shadow *run_at(struct stack_stream *trace, const struct place *place,
				    const struct range_cost *cost)
{
	const struct shadow *shadow = &trace->thread->shadow;

	if (UNLIKELY(!shadow_holds(shadow, place) || place->addr != shadow->next ||
		     shadow->unselected == trace->selected))
		arrive(trace, place, cost);
	return &trace->thread->shadow;
}

struct shadow *stack_stream_arrive(struct stack_stream *trace, const struct place *place)
{
	struct shadow *shadow = run_at(trace, place, &(struct range_cost){0});

	shadow->next = place->addr;
	shadow->next_offset = place->offset;
	return shadow;
}

static void take_range(struct stack_stream *trace, const struct element *element)
{
	const struct place *first = &element->range.first;
	const struct range_cost *cost = &element->range.cost;
	struct shadow *shadow = run_at(trace, first, cost);
	uint64_t weight = range_weight(cost, trace->stacks->output.weight);

	shadow->insns += element->range.insns;
	shadow->weight += weight;
	shadow->next = first->addr + element->range.size;
	shadow->next_offset = first->offset + element->range.size;
	shadow->last.image = first->image;
	shadow->last.offset = first->offset + element->range.last;
	shadow->branch = element->range.branch;
	trace->thread->position.cycles += cost->cycles;
	move_clock(trace->thread, cost->time, cost->interpolation);
	trace->awaits_target = element->range.ending == ENDS_TAKEN;
	if (UNLIKELY(counts_ranges(trace)))
		call_tree_count_range(&trace->stacks->shared.tree, shadow->node, element, weight);
}

static bool may_stay_in_function(enum branch_kind kind)
{
	return 1u << kind &
	       (1u << BRANCH_CONDITIONAL | 1u << BRANCH_JUMP | 1u << BRANCH_INDIRECT_JUMP);
}

void stack_stream_branch(struct stack_stream *trace, const struct place *target)
{
	struct shadow *shadow = &trace->thread->shadow;

	if (may_stay_in_function(shadow->branch) && shadow_holds(shadow, target) &&
	    !counts_ranges(trace)) {
		shadow->next = target->addr;
		shadow->next_offset = target->offset;
		trace->awaits_target = false;
	} else {
		take_branch(trace, target);
	}
}

static void take_target(struct stack_stream *trace, const struct element *element)
{
	if (UNLIKELY(!trace->awaits_target))
		return;
	if (LIKELY(element->target.known && element->target.place.image))
		stack_stream_branch(trace, &element->target.place);
	else
		take_branch(trace, NULL);
}

static void take_context(struct stack_stream *trace, const struct context *context)
{
	if (context->tid != trace->context.tid ||
	    (context->tid <= 0 && context->context_id != trace->context.context_id))
		release_thread(trace);
	trace->context = *context;
}

static void take_exception(struct stack_stream *trace, const struct element *element)
{
	struct shadow *shadow = current_shadow(trace);

	if (!element->exception.has_address) {
		forget_stack(trace);
		return;
	}
	shadow_exception(shadow, element->exception.resume);
	if (element->exception.type == EXCEPTION_SYSTEM_CALL && trace->context.level == 0)
		forks_note_system_call(&trace->stacks->forks, trace->context.tid, shadow);
}

/* The trace is whole, but we lack the code to follow it. */
static bool hides_code(enum gap_reason reason)
{
	return reason == GAP_UNMAPPED || reason == GAP_AMBIGUOUS || reason == GAP_NO_IMAGE ||
	       reason == GAP_WRONG_BUILD_ID || reason == GAP_UNDECIDED;
}

void stacks_gap(struct stacks *stacks, enum gap_reason reason)
{
	bool keeps_contexts = hides_code(reason) || reason == GAP_MISMATCH ||
			      reason == GAP_UNKNOWN_PATH || reason == GAP_NO_ADDRESS ||
			      reason == GAP_LOST_RECORDS;

	stacks->losses += !keeps_contexts;
}

static void take_gap(struct stack_stream *trace, enum gap_reason reason)
{
	struct shadow *shadow = current_shadow(trace);

	if (hides_code(reason))
		shadow_enter_untraced(shadow);
	else
		forget_stack(trace);
	stacks_gap(trace->stacks, reason);
}

/* Counting starts only with the next range, which has the time for its call records. */
static void take_selection(struct stack_stream *trace, bool selected)
{
	if (!selected && has_thread(trace))
		shadow_select(&trace->thread->shadow, false);
	trace->selected = selected;
}

static __attribute__((noinline)) void take_rare_element(struct stack_stream *trace,
							const struct element *element)
{
	switch (element->kind) {
	case ELEMENT_CONTEXT:
		take_context(trace, &element->context);
		break;
	case ELEMENT_EXCEPTION:
		take_exception(trace, element);
		break;
	case ELEMENT_TRACE_ON:
		if (has_thread(trace))
			shadow_trace_on(current_shadow(trace));
		break;
	case ELEMENT_GAP:
		take_gap(trace, element->gap.reason);
		break;
	case ELEMENT_SELECTION:
		take_selection(trace, element->selected);
		break;
	default:
		break;
	}
}

static void take_element(void *self, const struct element *element)
{
	struct stack_stream *trace = self;
	enum element_kind kind = element->kind;
	/* A gap ends frames, and a range begins them. */
	bool listed = trace->listing && (kind == ELEMENT_CONTEXT || trace->selected);

	if (UNLIKELY(listed) &&
	    (kind == ELEMENT_CONTEXT || kind == ELEMENT_EXCEPTION || kind == ELEMENT_GAP))
		trace->stacks->output.listing.element(trace->listing, element);
	if (kind == ELEMENT_RANGE)
		take_range(trace, element);
	else if (kind == ELEMENT_TARGET)
		take_target(trace, element);
	else
		take_rare_element(trace, element);
	if (UNLIKELY(listed) && kind == ELEMENT_RANGE)
		trace->stacks->output.listing.element(trace->listing, element);
}

/* Any thread may call this: it changes nothing that the stacks share. */
static void *open_trace_stream(void *self, const struct unit *unit, const struct chunk *chunk)
{
	struct stacks *stacks = self;
	const struct sink *listing = &stacks->output.listing;
	struct stack_stream trace = {
		.thread = &stacks->nobody,
		.stacks = stacks,
		.selected = true,
		.context = {.pid = NO_TASK, .tid = NO_TASK},
		.position = {.cpu = chunk->cpu,
			     .session = chunk->session,
			     .unit = unit->id,
			     .chunk = chunk->number,
			     .time = unit->clock.mult ? chunk->start_time : 0},
		.listing = listing->open ? listing->open(listing->self, unit, chunk) : NULL,
	};

	return must_memdup(&trace, sizeof trace);
}

static void close_trace_stream(void *self)
{
	struct stack_stream *trace = self;

	release_thread(trace);
	if (trace->listing)
		trace->stacks->output.listing.close(trace->listing);
	free(trace);
}

struct sink stacks_sink(struct stacks *stacks)
{
	const struct stack_output *output = &stacks->output;

	return (struct sink){
		stacks,
		open_trace_stream,
		take_element,
		close_trace_stream,
		.wants_cycles = output->records == STACK_CALLS || output->weight == WEIGHT_CYCLES,
		.wants_time = output->records == STACK_CALLS || output->weight == WEIGHT_TIME,
		.follows_unselected = true};
}
