#include "maps/reuse.h"

#include "base/number.h"

/* A process has three: its fork, its exec and its exit. */
enum { FEW_CHANGES = 6 };
enum { SUMMARISED_LIMIT = 1 << 20 };

struct reuse_summary {
	struct {
		int64_t tid;
		uint64_t until;
	} key;
	uint64_t from;
	struct timelines *all;
	struct timeline maps;
};

/* The last look at a process's whole address space, while a summary is made. */
struct reuse_snapshot {
	const struct process *key;
	struct layer layer;
};

static const struct timeline_entry *
next_epoch(const struct tasks *tasks, const struct process *process, uint64_t after, uint64_t until)
{
	return timeline_earliest(&tasks->all, process->epochs, ALL_ADDRESSES,
				 (struct window){END_OF(after), END_OF(until)});
}

uint64_t reuse_exact_until(const struct tasks *tasks, int32_t tid, struct interval when)
{
	uint64_t time = when.from, first = when.until;

	for (int changes = 0;; changes++) {
		const struct tid_lifetime lifetime = tasks_lifetime(tasks, tid, time);
		const struct process *process = tasks_find_process(tasks, lifetime.pid);
		const uint64_t until = min_u64(lifetime.when.until, when.until);
		const struct timeline_entry *epoch =
			process ? next_epoch(tasks, process, time, until) : NULL;
		const uint64_t last = epoch ? epoch->time - 1 : until;

		first = changes ? first : last;
		if (last == when.until)
			return last;
		if (changes == FEW_CHANGES)
			return first;
		time = last + 1;
	}
}

static void add(struct reuse_summary *summary, struct timeline_entry map, uint64_t time)
{
	map.time = time;
	timeline_add(summary->all, &summary->maps, map);
}

static bool made_maps(const struct timelines *all, const struct process *process,
		      struct window window)
{
	return timeline_latest(all, process->code, ALL_ADDRESSES, window) ||
	       timeline_latest(all, process->data, ALL_ADDRESSES, window);
}

/* Time runs backwards here, so what is as it was at the last look has its latest date already. */
static void add_visible(struct tasks *tasks, struct reuse_summary *summary, struct table *snapshots,
			struct layer layer, uint64_t time)
{
	visible_maps visible = {0};
	struct reuse_snapshot *last;
	bool is_new;

	if (!made_maps(&tasks->all, layer.process, layer.window) &&
	    !layer_descend(&tasks->all, &layer))
		return;
	layer.depth = 0;
	last = table_add(snapshots, (const void *)&layer.process, &is_new);
	if (!is_new && last->layer.epoch == layer.epoch &&
	    !moment_before(last->layer.window.until, layer.window.until) &&
	    !made_maps(&tasks->all, layer.process,
		       (struct window){layer.window.until, last->layer.window.until}))
		return;
	last->layer = layer;
	layer_list_visible(&tasks->ancestry, layer, &visible);
	VEC_EACH (map, &visible)
		if (map->is_code)
			add(summary, map->entry, time);
	VEC_FREE(&visible);
}

static void add_pid_interval(struct tasks *tasks, struct reuse_summary *summary,
			     struct table *snapshots, const struct pid_interval *pid_interval)
{
	const struct timelines *all = &tasks->all;
	const struct process *process = pid_interval->process;
	struct window during = {END_OF(pid_interval->when.from), END_OF(pid_interval->when.until)};
	const struct timeline_entry *epoch;
	moment_list made = {0};

	timeline_list(all, process->code, during, &made);
	VEC_EACH (moment, &made)
		add(summary, *timeline_entry(all, moment->order), moment->time);
	VEC_FREE(&made);
	while ((epoch = timeline_latest(all, process->epochs, ALL_ADDRESSES, during))) {
		const struct moment start = epoch_start(all, epoch);

		add_visible(tasks, summary, snapshots,
			    (struct layer){process, epoch, {start, start}, 0}, epoch->time);
		during.until = timeline_moment(all, epoch);
		during.until.order--;
	}
	add_visible(tasks, summary, snapshots, layer_at(all, process, pid_interval->when.from),
		    pid_interval->when.from);
}

static void empty(struct reuse_summary *summary)
{
	timelines_free(summary->all);
	summary->maps = (struct timeline){0};
}

static void summarise(struct tasks *tasks, struct reuse_summary *summary, int32_t tid,
		      struct interval when)
{
	struct table snapshots = TABLE_OF(struct reuse_snapshot);
	pid_intervals list = {0};

	empty(summary);
	summary->from = when.from;
	tasks_list_pid_intervals(tasks, tid, when, when.until, &list);
	while (list.count)
		add_pid_interval(tasks, summary, &snapshots, &list.items[--list.count]);
	tasks->summarised += summary->all->nodes.count + 1;
	VEC_FREE(&list);
	table_free(&snapshots);
}

struct map_set reuse_summary(struct tasks *tasks, int32_t tid, struct interval when, uint64_t after)
{
	const struct reuse_summary wanted = {.key = {tid, when.until}};
	struct reuse_summary *summary = table_find(&tasks->summaries, &wanted.key);

	if (!summary) {
		if (tasks->summarised > SUMMARISED_LIMIT)
			reuse_forget(tasks);
		summary = table_add(&tasks->summaries, &wanted.key, NULL);
		summary->all = must_calloc(1, sizeof *summary->all);
		summary->from = UINT64_MAX;
	}
	if (summary->from > when.from)
		summarise(tasks, summary, tid, when);
	return (struct map_set){summary->all, summary->maps, {END_OF(after), END_OF(when.until)}};
}

void reuse_forget(struct tasks *tasks)
{
	TABLE_EACH (struct reuse_summary, summary, &tasks->summaries) {
		empty(summary);
		free(summary->all);
	}
	table_free(&tasks->summaries);
	tasks->summaries = TABLE_OF(struct reuse_summary);
	tasks->summarised = 0;
}
