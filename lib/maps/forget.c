/* Keeps memory in step with what is alive, for a stream that runs for days.
 *
 * Timelines only grow, so the past is dropped by copying the rest into new ones, whenever their
 * size has grown by a quarter. Up to a horizon, each living thread keeps one event and one name,
 * and each living process the maps that it can see, its ancestors' included; all that is later
 * stays as it is. The horizon is the one that was allowed at the previous copy, because a thread
 * still runs for a moment after its exit is recorded.
 *
 * An idle CPU may sit on old trace for hours, and so hold the horizon back. Past HISTORY_LIMIT
 * entries it moves on regardless, and tasks_code() calls such trace ambiguous where the answer may
 * have been among what was dropped. */
#include "maps/tasks.h"

#include "base/number.h"

enum { FEW_ENTRIES = 1 << 12, HISTORY_LIMIT = 1 << 18 };

enum line { EVENTS, NAMES, EPOCHS, CODE, DATA };

struct kept_entry {
	struct timeline_entry entry;
	size_t order; /* among those of one time */
	int32_t id;   /* of the thread or the process */
	enum line line;
};

struct maps_copy {
	struct tasks *old, *new;
	uint64_t horizon;
	VEC(struct kept_entry) kept;
};

static void keep(struct maps_copy *copy, int32_t id, enum line line, struct timeline_entry entry)
{
	VEC_PUSH(&copy->kept, (struct kept_entry){entry, copy->kept.count, id, line});
}

/* What is after the horizon stays as it is, in its old order. */
static void keep_later(struct maps_copy *copy, int32_t id, enum line line, struct timeline timeline)
{
	const struct timelines *all = &copy->old->all;
	moment_list later = {0};

	timeline_list(all, timeline, (struct window){END_OF(copy->horizon), END_OF(UINT64_MAX)},
		      &later);
	VEC_EACH (moment, &later)
		VEC_PUSH(&copy->kept, (struct kept_entry){*timeline_entry(all, moment->order),
							  moment->order, id, line});
	VEC_FREE(&later);
}

static const struct timeline_entry *at_horizon(const struct maps_copy *copy,
					       struct timeline timeline)
{
	return timeline_latest(&copy->old->all, timeline, ALL_ADDRESSES,
			       (struct window){START_OF(0), END_OF(copy->horizon)});
}

/* Names are resolved, since the parent that one was inherited from may go. */
static void keep_thread(struct maps_copy *copy, const struct thread *thread)
{
	const struct timeline_entry *event = at_horizon(copy, thread->events);
	const struct timeline_entry *name = at_horizon(copy, thread->names);
	const size_t first = copy->kept.count;

	if (event && event->span.first != THREAD_EXITED) {
		keep(copy, thread->key, EVENTS, *event);
		tasks_add_process(copy->new, (int32_t)event->value);
		if (name)
			keep(copy, thread->key, NAMES, *name);
	}
	keep_later(copy, thread->key, EVENTS, thread->events);
	keep_later(copy, thread->key, NAMES, thread->names);
	for (size_t i = first; i < copy->kept.count; i++) {
		struct kept_entry *kept = &copy->kept.items[i];
		const char *comm = kept->entry.what;

		if (kept->line != NAMES)
			continue;
		comm = comm ? comm
			    : threads_comm(&copy->old->threads, thread->key, kept->entry.time);
		kept->entry.what = (void *)names_share(&copy->new->comms, comm);
		kept->entry.value = (uint32_t)NO_TASK;
	}
}

static void keep_future(struct maps_copy *copy, const struct process *process)
{
	const size_t first = copy->kept.count;

	keep_later(copy, process->pid, EPOCHS, process->epochs);
	for (size_t i = first; i < copy->kept.count; i++) {
		struct timeline_entry *epoch = &copy->kept.items[i].entry;
		const struct process *parent = epoch->what;

		epoch->what = parent ? tasks_add_process(copy->new, parent->pid) : NULL;
	}
	keep_later(copy, process->pid, CODE, process->code);
	keep_later(copy, process->pid, DATA, process->data);
}

/* The time of the last map that hid other code, or else of the fork or exec. */
static uint64_t last_change(const struct maps_copy *copy, const struct layer *layer,
			    const visible_maps *visible)
{
	const struct timelines *all = &copy->old->all;
	uint64_t time = max_u64(layer->process->known_from, layer->window.after.time);
	struct layer under = *layer;
	const bool inherits = layer_descend(all, &under);

	VEC_EACH (map, visible) {
		const struct window before = {layer->window.after, START_OF(map->entry.time)};

		if (map->entry.time > time &&
		    (inherits ||
		     timeline_latest(all, layer->process->code, map->entry.span, before)))
			time = map->entry.time;
	}
	return time;
}

static void keep_present(struct maps_copy *copy, struct process *process)
{
	const struct process *old = tasks_find_process(copy->old, process->pid);
	visible_maps visible = {0};
	struct layer layer;
	uint64_t start;

	if (!old)
		return;
	layer = layer_at(&copy->old->all, old, copy->horizon);
	start = layer.window.after.time;
	if (start)
		keep(copy, process->pid, EPOCHS,
		     (struct timeline_entry){.time = start, .value = layer.epoch->value});
	layer_list_visible(&copy->old->ancestry, layer, &visible);
	process->known_from = last_change(copy, &layer, &visible);
	VEC_EACH (map, &visible) {
		map->entry.time = max_u64(map->entry.time, start);
		keep(copy, process->pid, map->is_code ? CODE : DATA, map->entry);
	}
	VEC_FREE(&visible);
}

DEFINE_ORDER(in_order, struct kept_entry, entry.time, order)

static struct timeline *timeline_for(struct tasks *tasks, const struct kept_entry *kept)
{
	struct process *process;

	if (kept->line == EVENTS || kept->line == NAMES) {
		struct thread *thread = table_add(&tasks->threads.by_tid, &kept->id, NULL);

		return kept->line == EVENTS ? &thread->events : &thread->names;
	}
	process = tasks_add_process(tasks, kept->id);
	return kept->line == EPOCHS ? &process->epochs
	       : kept->line == CODE ? &process->code
				    : &process->data;
}

static struct tasks *copy_from(struct tasks *old, uint64_t horizon)
{
	struct maps_copy copy = {old, tasks_new(old->images), horizon, {0}};
	struct tasks *new = copy.new;

	TABLE_EACH (const struct thread, thread, &old->threads.by_tid)
		keep_thread(&copy, thread);
	TABLE_EACH (const struct numbered_process, numbered, &old->processes)
		keep_future(&copy, numbered->process);
	/* By now `new` knows the processes that have a thread at the horizon, or fork after it. */
	TABLE_EACH (const struct numbered_process, numbered, &new->processes)
		keep_present(&copy, numbered->process);
	VEC_SORT(&copy.kept, in_order);
	VEC_EACH (kept, &copy.kept)
		timeline_add(&new->all, timeline_for(new, kept), kept->entry);
	VEC_FREE(&copy.kept);
	new->mapping_processes = old->mapping_processes;
	new->last_mapping_pid = old->last_mapping_pid;
	new->forgotten_until = horizon;
	new->entries_kept = new->all.nodes.count;
	return new;
}

bool tasks_are_worth_forgetting(const struct tasks *tasks)
{
	return tasks->all.nodes.count >=
	       tasks->entries_kept + min_u64(tasks->entries_kept / 4, HISTORY_LIMIT) + FEW_ENTRIES;
}

struct tasks *tasks_forget(struct tasks *tasks, uint64_t time)
{
	const size_t count = tasks->all.nodes.count;
	uint64_t horizon = max_u64(tasks->next_forgotten, tasks->forgotten_until);
	struct tasks *new = tasks;

	if (!tasks_are_worth_forgetting(tasks))
		return tasks;
	if (count > HISTORY_LIMIT)
		horizon = max_u64(
			horizon,
			timeline_entry(&tasks->all, (uint32_t)(count - HISTORY_LIMIT))->time);
	if (horizon > tasks->forgotten_until) {
		new = copy_from(tasks, horizon);
		tasks_free(tasks);
	} else {
		tasks->entries_kept = count;
	}
	new->next_forgotten = time;
	return new;
}
