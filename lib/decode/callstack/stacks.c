#include "decode/callstack/stacks.h"

#include "base/number.h"
#include "decode/callstack/calls.h"
#include "decode/callstack/shadow.h"

enum { A64_INSTRUCTION_SIZE = 4 };

struct thread {
	struct shadow shadow; /* first, so that a shadow leads to its thread */
	struct moment moment;
	struct strand *strand; /* where it is running, or NULL */
	uint64_t losses;       /* how many there had been when it was last seen */
};

/* The idle task, and code with no known thread, run on all units at once. */
struct thread_entry {
	struct {
		int32_t tid;
		uint32_t unit, context_id;
	} key;
	struct thread *thread;
};

struct strand {
	struct thread *thread; /* `nobody` until it has run something */
	struct stacks *stacks;
	bool counts_ranges;
	bool awaits_target;
	struct context context;
	struct moment moment;
};

struct stacks {
	struct shadow_world world;
	struct stack_output output;
	struct table threads;
	struct thread nobody; /* holds no code, so that every range takes the slow path */
	uint64_t losses;
	uint32_t first_id;
	size_t write_at; /* the size of tree that is written out */
};

static void write_calls(void *self, struct shadow *shadow, uint32_t to)
{
	struct stacks *stacks = self;
	struct thread *thread = (struct thread *)shadow;

	thread->moment.insns = shadow->insns;
	calls_write(&stacks->output, &stacks->world.tree, shadow->node, to, &thread->moment);
}

struct stacks *stacks_new(const struct layout *layout, const struct stack_output *output)
{
	struct stacks *stacks = must_calloc(1, sizeof *stacks);

	stacks->world = shadow_world_new(layout);
	stacks->world.keep_tail_callers = output->records == STACK_RANGES;
	stacks->world.moved = output->records == STACK_CALLS ? write_calls : NULL;
	stacks->world.self = stacks;
	stacks->output = *output;
	stacks->threads = TABLE_OF(struct thread_entry);
	stacks->nobody.shadow = shadow_new(&stacks->world);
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
	shadow_world_free(&stacks->world);
	free(stacks);
}

static void write_tree(struct stacks *stacks)
{
	if (stacks->output.records == STACK_CALLS)
		return;
	TABLE_EACH (struct thread_entry, entry, &stacks->threads)
		shadow_settle(&entry->thread->shadow);
	call_tree_write(&stacks->world.tree, stacks->first_id, &stacks->output);
	stacks->first_id += (uint32_t)stacks->world.tree.nodes.count;
}

/* Keeps memory flat: the counts go out, and only the stacks that threads are in stay. */
static void start_new_tree(struct stacks *stacks)
{
	write_tree(stacks);
	struct call_tree old = shadow_world_restart(&stacks->world);
	uint32_t *copies = must_reallocarray(NULL, old.nodes.count, sizeof *copies);

	memset(copies, 0xff, old.nodes.count * sizeof *copies);
	TABLE_EACH (struct thread_entry, entry, &stacks->threads)
		shadow_replant(&entry->thread->shadow, &old, copies);
	free(copies);
	call_tree_free(&old);
	stacks->write_at = max_u64(STACK_TREE_LIMIT, 2 * call_tree_size(&stacks->world.tree));
}

static void limit_tree(struct stacks *stacks)
{
	if (UNLIKELY(call_tree_size(&stacks->world.tree) >= stacks->write_at))
		start_new_tree(stacks);
}

void stacks_finish(struct stacks *stacks)
{
	TABLE_EACH (struct thread_entry, entry, &stacks->threads)
		shadow_forget(&entry->thread->shadow);
	write_tree(stacks);
}

static bool has_thread(const struct strand *strand)
{
	return strand->thread != &strand->stacks->nobody;
}

static void take_branch(struct strand *strand, const struct place *target)
{
	struct shadow *shadow = &strand->thread->shadow;

	strand->awaits_target = false;
	if (strand->counts_ranges)
		call_tree_count_branch(&strand->stacks->world.tree, shadow->node, &shadow->last,
				       shadow->branch, target);
	shadow_branch(shadow, target);
	limit_tree(strand->stacks);
}

static void give_up_on_target(struct strand *strand)
{
	if (strand->awaits_target)
		take_branch(strand, NULL);
}

/* A thread that was not running here may have run in trace that another unit lost. */
static void note_losses(struct strand *strand)
{
	struct thread *thread = strand->thread;

	if (thread->losses != strand->stacks->losses && thread->shadow.state != SHADOW_RUNNING)
		shadow_forget(&thread->shadow);
	thread->losses = strand->stacks->losses;
}

static void release_thread(struct strand *strand)
{
	if (!has_thread(strand))
		return;
	give_up_on_target(strand);
	note_losses(strand);
	shadow_suspend(&strand->thread->shadow);
	strand->thread->strand = NULL;
	strand->thread = &strand->stacks->nobody;
}

static struct thread *thread_of(struct strand *strand)
{
	struct stacks *stacks = strand->stacks;
	struct thread_entry wanted = {.key.tid = strand->context.tid};

	if (wanted.key.tid <= 0) {
		wanted.key.unit = strand->moment.unit;
		wanted.key.context_id = strand->context.context_id;
	}
	struct thread_entry *entry = table_add(&stacks->threads, &wanted.key, NULL);

	if (!entry->thread) {
		entry->thread = must_calloc(1, sizeof *entry->thread);
		entry->thread->shadow = shadow_new(&stacks->world);
	}
	return entry->thread;
}

static void take_thread(struct strand *strand)
{
	struct thread *thread = thread_of(strand);
	uint64_t time = max_u64(thread->moment.time, strand->moment.time);

	if (thread->strand)
		release_thread(thread->strand);
	thread->moment = strand->moment;
	thread->moment.pid = strand->context.pid;
	thread->moment.tid = strand->context.tid;
	thread->moment.time = time;
	thread->strand = strand;
	strand->thread = thread;
}

/* The shadow of the thread that an element is about, with nothing left pending. */
static struct shadow *current_shadow(struct strand *strand)
{
	give_up_on_target(strand);
	if (!has_thread(strand))
		take_thread(strand);
	note_losses(strand);
	return &strand->thread->shadow;
}

static __attribute__((noinline)) void arrive(struct strand *strand, const struct element *range)
{
	struct shadow *shadow = current_shadow(strand);

	if (shadow->state == SHADOW_RUNNING && range->range.first.addr != shadow->next)
		shadow_suspend(shadow);
	shadow_arrive(shadow, &range->range.first, strand->context.level);
	limit_tree(strand->stacks);
}

static void take_range(struct strand *strand, const struct element *element)
{
	const struct place *first = &element->range.first;

	if (UNLIKELY(!shadow_holds(&strand->thread->shadow, first) ||
		     first->addr != strand->thread->shadow.next))
		arrive(strand, element);
	struct shadow *shadow = &strand->thread->shadow;

	shadow->insns += element->range.insns;
	shadow->next = first->addr + element->range.size;
	shadow->next_offset = first->offset + element->range.size;
	shadow->last.image = first->image;
	shadow->last.offset = first->offset + element->range.last;
	shadow->branch = element->range.branch;
	strand->awaits_target = element->range.ending == ENDS_TAKEN;
	if (UNLIKELY(strand->counts_ranges))
		call_tree_count_range(&strand->stacks->world.tree, shadow->node, element);
}

static bool may_stay_in_function(enum branch_kind kind)
{
	return 1u << kind &
	       (1u << BRANCH_CONDITIONAL | 1u << BRANCH_JUMP | 1u << BRANCH_INDIRECT_JUMP);
}

static inline void reach_target(struct strand *strand, const struct place *place)
{
	struct shadow *shadow = &strand->thread->shadow;

	if (may_stay_in_function(shadow->branch) && shadow_holds(shadow, place) &&
	    !strand->counts_ranges) {
		shadow->next = place->addr;
		shadow->next_offset = place->offset;
		strand->awaits_target = false;
	} else {
		take_branch(strand, place);
	}
}

static void take_target(struct strand *strand, const struct element *element)
{
	if (UNLIKELY(!strand->awaits_target))
		return;
	if (LIKELY(element->target.known && element->target.place.image))
		reach_target(strand, &element->target.place);
	else
		take_branch(strand, NULL);
}

static struct extent extent_at(void *self, const struct place *place)
{
	const struct strand *strand = self;
	const struct shadow *shadow = &strand->thread->shadow;

	if (!shadow_holds(shadow, place) || place->addr != shadow->next)
		return (struct extent){0};
	return (struct extent){shadow->start, shadow->size};
}

static struct extent take_leap(void *self, const struct leap *leap)
{
	struct strand *strand = self;
	struct shadow *shadow = &strand->thread->shadow;

	shadow->insns += leap->insns;
	shadow->last = leap->from;
	shadow->branch = leap->branch;
	shadow->next = leap->from.addr + A64_INSTRUCTION_SIZE;
	shadow->next_offset = leap->from.offset + A64_INSTRUCTION_SIZE;
	reach_target(strand, &leap->to);
	return extent_at(strand, &leap->to);
}

static void take_context(struct strand *strand, const struct context *context)
{
	if (context->tid != strand->context.tid ||
	    (context->tid <= 0 && context->context_id != strand->context.context_id))
		release_thread(strand);
	strand->context = *context;
}

static void take_exception(struct strand *strand, const struct element *element)
{
	struct shadow *shadow = current_shadow(strand);

	if (element->exception.has_address)
		shadow_exception(shadow, element->exception.resume);
	else
		shadow_forget(shadow);
}

static void take_timestamp(struct strand *strand, const struct element *element)
{
	if (!element->timestamp.has_time)
		return;
	strand->moment.time = element->timestamp.time;
	strand->thread->moment.time = max_u64(strand->thread->moment.time, element->timestamp.time);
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

static void take_gap(struct strand *strand, enum gap_reason reason)
{
	struct shadow *shadow = current_shadow(strand);

	if (hides_code(reason))
		shadow_out_of_sight(shadow);
	else
		shadow_forget(shadow);
	stacks_gap(strand->stacks, reason);
}

static __attribute__((noinline)) void take_rare_element(struct strand *strand,
							const struct element *element)
{
	switch (element->kind) {
	case ELEMENT_CONTEXT:
		take_context(strand, &element->context);
		break;
	case ELEMENT_EXCEPTION:
		take_exception(strand, element);
		break;
	case ELEMENT_TRACE_ON:
		if (has_thread(strand))
			shadow_trace_on(current_shadow(strand));
		break;
	case ELEMENT_TIMESTAMP:
		take_timestamp(strand, element);
		break;
	case ELEMENT_GAP:
		take_gap(strand, element->gap.reason);
		break;
	default:
		break;
	}
}

static void take_element(void *strand, const struct element *element)
{
	if (element->kind == ELEMENT_RANGE)
		take_range(strand, element);
	else if (element->kind == ELEMENT_TARGET)
		take_target(strand, element);
	else if (element->kind != ELEMENT_ADDRESS)
		take_rare_element(strand, element);
}

static void *open_strand(void *self, const struct unit *unit, const struct chunk *chunk)
{
	struct stacks *stacks = self;
	struct strand *strand = must_malloc(sizeof *strand);

	*strand = (struct strand){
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
	return strand;
}

static void close_strand(void *strand)
{
	release_thread(strand);
	free(strand);
}

struct sink stacks_sink(struct stacks *stacks)
{
	static const struct shortcut shortcut = {extent_at, take_leap};

	return (struct sink){stacks, open_strand, take_element, close_strand,
			     stacks->output.records == STACK_RANGES ? NULL : &shortcut};
}
