#include "decode/callstack/stacks.h"

#include "base/number.h"
#include "decode/callstack/calls.h"
#include "decode/callstack/shadow.h"

enum { A64_INSTRUCTION_SIZE = 4 };

struct traced_thread {
	struct shadow shadow; /* first, so that a shadow leads to its thread */
	struct thread_position moment;
	struct stack_stream *trace; /* where it is running, or NULL */
	uint64_t losses;	    /* how many there had been when it was last seen */
};

/* The idle task, and code with no known thread, run on all units at once. */
struct thread_entry {
	struct {
		int32_t tid;
		uint32_t unit, context_id;
	} key;
	struct traced_thread *thread;
};

struct stack_stream {
	struct traced_thread *thread; /* `nobody` until it has run something */
	struct stacks *stacks;
	bool counts_ranges;
	bool awaits_target;
	struct context context;
	struct thread_position moment;
};

struct stacks {
	struct shadow_shared shared;
	struct stack_output output;
	struct table threads;
	struct traced_thread nobody; /* holds no code, so that every range takes the slow path */
	uint64_t losses;
	uint32_t first_id;
	size_t write_at; /* the size of tree that is written out */
};

static void write_calls(void *self, struct shadow *shadow, uint32_t to)
{
	struct stacks *stacks = self;
	struct traced_thread *thread = (struct traced_thread *)shadow;

	thread->moment.insns = shadow->insns;
	calls_write(&stacks->output, &stacks->shared.tree, shadow->node, to, &thread->moment);
}

struct stacks *stacks_new(const struct function_finder *finder, const struct stack_output *output)
{
	struct stacks *stacks = must_calloc(1, sizeof *stacks);

	stacks->shared = shadow_shared_new(finder);
	stacks->shared.keep_tail_callers = output->records == STACK_RANGES;
	stacks->shared.moved = output->records == STACK_CALLS ? write_calls : NULL;
	stacks->shared.self = stacks;
	stacks->output = *output;
	stacks->threads = TABLE_OF(struct thread_entry);
	stacks->nobody.shadow = shadow_new(&stacks->shared);
	stacks->write_at = STACK_TREE_LIMIT;
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	TABLE_EACH (struct thread_entry, entry, &stacks->threads) {
		shadow_free(&entry->thread->shadow);
		free(entry->thread);
	}
	table_free(&stacks->threads);
	shadow_shared_free(&stacks->shared);
	free(stacks);
}

static void write_tree(struct stacks *stacks)
{
	if (stacks->output.records == STACK_CALLS)
		return;
	TABLE_EACH (struct thread_entry, entry, &stacks->threads)
		shadow_settle(&entry->thread->shadow);
	call_tree_write(&stacks->shared.tree, stacks->first_id, &stacks->output);
	stacks->first_id += (uint32_t)stacks->shared.tree.nodes.count;
}

/* Keeps memory flat: the counts go out, and only the stacks that threads are in stay. */
static void start_new_tree(struct stacks *stacks)
{
	write_tree(stacks);
	struct call_tree old = shadow_shared_restart(&stacks->shared);
	uint32_t *copies = must_reallocarray(NULL, old.nodes.count, sizeof *copies);

	memset(copies, 0xff, old.nodes.count * sizeof *copies);
	TABLE_EACH (struct thread_entry, entry, &stacks->threads)
		shadow_replant(&entry->thread->shadow, &old, copies);
	free(copies);
	call_tree_free(&old);
	stacks->write_at = max_u64(STACK_TREE_LIMIT, 2 * call_tree_size(&stacks->shared.tree));
}

static void limit_tree(struct stacks *stacks)
{
	if (UNLIKELY(call_tree_size(&stacks->shared.tree) >= stacks->write_at))
		start_new_tree(stacks);
}

void stacks_finish(struct stacks *stacks)
{
	TABLE_EACH (struct thread_entry, entry, &stacks->threads)
		shadow_forget(&entry->thread->shadow);
	write_tree(stacks);
}

static bool has_thread(const struct stack_stream *trace)
{
	return trace->thread != &trace->stacks->nobody;
}

static void take_branch(struct stack_stream *trace, const struct place *target)
{
	struct shadow *shadow = &trace->thread->shadow;

	trace->awaits_target = false;
	if (trace->counts_ranges)
		call_tree_count_branch(&trace->stacks->shared.tree, shadow->node, &shadow->last,
				       shadow->branch, target);
	shadow_branch(shadow, target);
	limit_tree(trace->stacks);
}

static void give_up_on_target(struct stack_stream *trace)
{
	if (trace->awaits_target)
		take_branch(trace, NULL);
}

/* A thread that was not running here may have run in trace that another unit lost. */
static void note_losses(struct stack_stream *trace)
{
	struct traced_thread *thread = trace->thread;

	if (thread->losses != trace->stacks->losses && thread->shadow.state != SHADOW_RUNNING)
		shadow_forget(&thread->shadow);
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

static struct traced_thread *thread_of(struct stack_stream *trace)
{
	struct stacks *stacks = trace->stacks;
	struct thread_entry wanted = {.key.tid = trace->context.tid};

	if (wanted.key.tid <= 0) {
		wanted.key.unit = trace->moment.unit;
		wanted.key.context_id = trace->context.context_id;
	}
	struct thread_entry *entry = table_add(&stacks->threads, &wanted.key, NULL);

	if (!entry->thread) {
		entry->thread = must_calloc(1, sizeof *entry->thread);
		entry->thread->shadow = shadow_new(&stacks->shared);
	}
	return entry->thread;
}

static void take_thread(struct stack_stream *trace)
{
	struct traced_thread *thread = thread_of(trace);
	uint64_t time = max_u64(thread->moment.time, trace->moment.time);

	if (thread->trace)
		release_thread(thread->trace);
	thread->moment = trace->moment;
	thread->moment.pid = trace->context.pid;
	thread->moment.tid = trace->context.tid;
	thread->moment.time = time;
	thread->trace = trace;
	trace->thread = thread;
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

static __attribute__((noinline)) void arrive(struct stack_stream *trace,
					     const struct element *range)
{
	struct shadow *shadow = current_shadow(trace);

	if (shadow->state == SHADOW_RUNNING && range->range.first.addr != shadow->next)
		shadow_suspend(shadow);
	shadow_arrive(shadow, &range->range.first, trace->context.level);
	limit_tree(trace->stacks);
}

static void take_range(struct stack_stream *trace, const struct element *element)
{
	const struct place *first = &element->range.first;

	if (UNLIKELY(!shadow_holds(&trace->thread->shadow, first) ||
		     first->addr != trace->thread->shadow.next))
		arrive(trace, element);
	struct shadow *shadow = &trace->thread->shadow;

	shadow->insns += element->range.insns;
	shadow->next = first->addr + element->range.size;
	shadow->next_offset = first->offset + element->range.size;
	shadow->last.image = first->image;
	shadow->last.offset = first->offset + element->range.last;
	shadow->branch = element->range.branch;
	trace->awaits_target = element->range.ending == ENDS_TAKEN;
	if (UNLIKELY(trace->counts_ranges))
		call_tree_count_range(&trace->stacks->shared.tree, shadow->node, element);
}

static bool may_stay_in_function(enum branch_kind kind)
{
	return 1u << kind &
	       (1u << BRANCH_CONDITIONAL | 1u << BRANCH_JUMP | 1u << BRANCH_INDIRECT_JUMP);
}

static inline void reach_target(struct stack_stream *trace, const struct place *place)
{
	struct shadow *shadow = &trace->thread->shadow;

	if (may_stay_in_function(shadow->branch) && shadow_holds(shadow, place) &&
	    !trace->counts_ranges) {
		shadow->next = place->addr;
		shadow->next_offset = place->offset;
		trace->awaits_target = false;
	} else {
		take_branch(trace, place);
	}
}

static void take_target(struct stack_stream *trace, const struct element *element)
{
	if (UNLIKELY(!trace->awaits_target))
		return;
	if (LIKELY(element->target.known && element->target.place.image))
		reach_target(trace, &element->target.place);
	else
		take_branch(trace, NULL);
}

static struct extent extent_at(void *self, const struct place *place)
{
	const struct stack_stream *trace = self;
	const struct shadow *shadow = &trace->thread->shadow;

	if (!shadow_holds(shadow, place) || place->addr != shadow->next)
		return (struct extent){0};
	return (struct extent){shadow->start, shadow->size};
}

static struct extent take_branch_event(void *self, const struct branch_event *event)
{
	struct stack_stream *trace = self;
	struct shadow *shadow = &trace->thread->shadow;

	shadow->insns += event->insns;
	shadow->last = event->from;
	shadow->branch = event->branch;
	shadow->next = event->from.addr + A64_INSTRUCTION_SIZE;
	shadow->next_offset = event->from.offset + A64_INSTRUCTION_SIZE;
	reach_target(trace, &event->to);
	return extent_at(trace, &event->to);
}

static void take_instructions(void *self, uint64_t insns, const struct place *next)
{
	struct shadow *shadow = &((struct stack_stream *)self)->thread->shadow;

	shadow->insns += insns;
	shadow->last = *next;
	shadow->branch = BRANCH_UNKNOWN;
	shadow->next = next->addr;
	shadow->next_offset = next->offset;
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

	if (element->exception.has_address)
		shadow_exception(shadow, element->exception.resume);
	else
		shadow_forget(shadow);
}

static void take_timestamp(struct stack_stream *trace, const struct element *element)
{
	if (!element->timestamp.has_time)
		return;
	trace->moment.time = element->timestamp.time;
	trace->thread->moment.time = max_u64(trace->thread->moment.time, element->timestamp.time);
}

/* The trace is whole, but we lack the code to follow it. */
static bool hides_code(enum gap_reason reason)
{
	return reason == GAP_UNMAPPED || reason == GAP_AMBIGUOUS || reason == GAP_NO_IMAGE ||
	       reason == GAP_WRONG_BUILD_ID;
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
		shadow_out_of_sight(shadow);
	else
		shadow_forget(shadow);
	stacks_gap(trace->stacks, reason);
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
	case ELEMENT_TIMESTAMP:
		take_timestamp(trace, element);
		break;
	case ELEMENT_GAP:
		take_gap(trace, element->gap.reason);
		break;
	default:
		break;
	}
}

static void take_element(void *trace, const struct element *element)
{
	if (element->kind == ELEMENT_RANGE)
		take_range(trace, element);
	else if (element->kind == ELEMENT_TARGET)
		take_target(trace, element);
	else if (element->kind != ELEMENT_ADDRESS)
		take_rare_element(trace, element);
}

static void *open_trace_stream(void *self, const struct unit *unit, const struct chunk *chunk)
{
	struct stacks *stacks = self;
	struct stack_stream *trace = must_malloc(sizeof *trace);

	*trace = (struct stack_stream){
		.thread = &stacks->nobody,
		.stacks = stacks,
		.counts_ranges = stacks->output.records == STACK_RANGES,
		.context = {.pid = NO_TASK, .tid = NO_TASK},
		.moment = {.cpu = chunk->cpu,
			   .session = chunk->session,
			   .unit = unit->id,
			   .chunk = chunk->number,
			   .time = unit->clock.mult ? chunk->start_time : 0},
	};
	return trace;
}

static void close_trace_stream(void *trace)
{
	release_thread(trace);
	free(trace);
}

struct sink stacks_sink(struct stacks *stacks)
{
	static const struct fast_path fast_path = {extent_at, take_branch_event, take_instructions};

	return (struct sink){stacks, open_trace_stream, take_element, close_trace_stream,
			     stacks->output.records == STACK_RANGES ? NULL : &fast_path};
}
