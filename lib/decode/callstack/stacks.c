#include "decode/callstack/threads.h"
#include "record/ids.h"

/* The idle task, and code with no known thread, run on all units at once. */
struct thread_entry {
	struct {
		int32_t tid;
		uint32_t unit, context_id;
	} key;
	struct traced_thread *thread; /* NULL once it is forgotten */
};

static void write_calls(void *self, struct shadow *shadow, uint32_t to)
{
	struct stacks *stacks = self;
	struct traced_thread *thread = (struct traced_thread *)shadow;

	thread->position.insns = shadow->insns;
	calls_write(&stacks->output, &stacks->shared.tree,
		    (struct stack_change){shadow->node, to, !shadow->lost_frames, shadow->entered},
		    &thread->position);
}

struct stacks *stacks_new(const struct shared_finder *finder, const struct stack_output *output)
{
	struct stacks *stacks = must_calloc(1, sizeof *stacks);

	stacks->shared = shadow_shared_new(finder);
	stacks->shared.keep_tail_callers =
		output->keep_tail_callers || output->records == STACK_RANGES;
	stacks->shared.moved = output->records == STACK_CALLS ? write_calls : NULL;
	stacks->shared.self = stacks;
	stacks->output = *output;
	stacks->threads = TABLE_OF(struct thread_entry);
	stacks->nobody.shadow = shadow_new(&stacks->shared);
	stacks->forks = forks_new();
	stacks->write_at = STACK_TREE_LIMIT;
	stacks->tree_number = 1;
	return stacks;
}

bool stacks_want_every_range(const struct stacks *stacks)
{
	return stacks->output.records == STACK_RANGES || stacks->output.listing.open;
}

static uint64_t stranded_instructions(const struct traced_thread *thread)
{
	return thread && thread->migrated && thread->shadow.restarts
		       ? thread->shadow.insns - thread->restarted_at
		       : 0;
}

uint64_t stacks_stranded_instructions(const struct stacks *stacks)
{
	uint64_t sum = stacks->stranded_insns;

	TABLE_EACH (const struct thread_entry, entry, &stacks->threads)
		sum += stranded_instructions(entry->thread);
	return sum;
}

static void free_thread(struct stacks *stacks, struct thread_entry *entry)
{
	stacks->stranded_insns += stranded_instructions(entry->thread);
	if (entry->thread)
		shadow_free(&entry->thread->shadow);
	free(entry->thread);
	entry->thread = NULL;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	TABLE_EACH (struct thread_entry, entry, &stacks->threads)
		free_thread(stacks, entry);
	table_free(&stacks->threads);
	forks_free(&stacks->forks);
	shadow_shared_free(&stacks->shared);
	free(stacks);
}

struct traced_thread *stacks_thread(const struct stack_stream *trace)
{
	struct stacks *stacks = trace->stacks;
	struct thread_entry wanted = {.key.tid = trace->context.tid};

	if (wanted.key.tid <= 0) {
		wanted.key.unit = trace->position.unit;
		wanted.key.context_id = trace->context.context_id;
	}
	struct thread_entry *entry = table_add(&stacks->threads, &wanted.key, NULL);

	if (!entry->thread) {
		entry->thread = must_calloc(1, sizeof *entry->thread);
		entry->thread->shadow = shadow_new(&stacks->shared);
		entry->thread->position.unit = trace->position.unit;
		entry->thread->losses = stacks->losses;
	}
	return entry->thread;
}

void stacks_fork(struct stacks *stacks, int32_t parent_tid, int32_t tid, bool new_process)
{
	forks_announce(&stacks->forks, parent_tid, tid, new_process);
}

void stacks_forget_thread(struct stacks *stacks, int32_t tid)
{
	struct thread_entry wanted = {.key.tid = tid};
	struct thread_entry *entry = table_find(&stacks->threads, &wanted.key);

	forks_forget_thread(&stacks->forks, tid);
	if (!entry || !entry->thread || entry->thread->trace)
		return;
	shadow_forget(&entry->thread->shadow);
	free_thread(stacks, entry);
}

static void drop_forgotten_threads(struct stacks *stacks)
{
	struct table all = stacks->threads;

	stacks->threads = TABLE_OF(struct thread_entry);
	TABLE_EACH (const struct thread_entry, entry, &all)
		if (entry->thread)
			*(struct thread_entry *)table_add(&stacks->threads, &entry->key, NULL) =
				*entry;
	table_free(&all);
}

static void write_tree(struct stacks *stacks)
{
	if (stacks->output.records != STACK_CALLS)
		stacks->first_id =
			call_tree_write(&stacks->shared.tree, stacks->first_id, &stacks->output);
}

void stacks_start_new_tree(struct stacks *stacks)
{
	struct call_tree *tree = &stacks->shared.tree;

	drop_forgotten_threads(stacks);
	TABLE_EACH (struct thread_entry, entry, &stacks->threads) {
		shadow_settle(&entry->thread->shadow);
		backpatch_withhold(&entry->thread->shadow.ambiguity.backpatch, tree);
	}
	write_tree(stacks);
	struct call_tree old = *tree;
	uint32_t *copies = must_reallocarray(NULL, old.nodes.count + 1, sizeof *copies);

	*tree = call_tree_new();
	stacks->tree_number++;
	memset(copies, 0xff, old.nodes.count * sizeof *copies);
	TABLE_EACH (struct thread_entry, entry, &stacks->threads)
		shadow_change_tree(&entry->thread->shadow, &old, copies);
	forks_change_tree(&stacks->forks, tree, &old, copies);
	free(copies);
	call_tree_free(&old);
	stacks->write_at = max_u64(STACK_TREE_LIMIT, 2 * call_tree_size(tree));
}

void stacks_compact_threads(struct stacks *stacks)
{
	drop_forgotten_threads(stacks);
	forks_drop_finished(&stacks->forks);
}

void stacks_write_window(struct stacks *stacks)
{
	forks_drop_finished(&stacks->forks);
	stacks_start_new_tree(stacks);
	if (stacks->first_id > ID_WRAP)
		stacks->first_id = 0;
}

void stacks_finish(struct stacks *stacks)
{
	TABLE_EACH (struct thread_entry, entry, &stacks->threads)
		if (entry->thread)
			shadow_forget(&entry->thread->shadow);
	write_tree(stacks);
}
