#include "split/perf/spe_tasks.h"

#include "base/search.h"

enum { SWITCH_OUT = 1 << 13 };

struct task_since {
	uint64_t time; /* sorted by `time`, which must be first */
	int32_t pid, tid;
};

/* The tasks that had a CPU, or a tid, one after another. */
struct task_history {
	int32_t key;
	bool unsorted;
	VEC(struct task_since) tasks;
};

struct spe_tasks spe_tasks_new(void)
{
	return (struct spe_tasks){.by_cpu = TABLE_OF(struct task_history),
				  .by_tid = TABLE_OF(struct task_history)};
}

static void free_histories(struct table *histories)
{
	TABLE_EACH (struct task_history, history, histories)
		VEC_FREE(&history->tasks);
	table_free(histories);
}

void spe_tasks_free(struct spe_tasks *tasks)
{
	free_histories(&tasks->by_cpu);
	free_histories(&tasks->by_tid);
}

static void extend_history(struct table *histories, int32_t key, struct task_since task)
{
	struct task_history *history = table_add(histories, &key, NULL);

	if (history->tasks.count) {
		struct task_since last = history->tasks.items[history->tasks.count - 1];

		if (last.time <= task.time && last.pid == task.pid && last.tid == task.tid)
			return;
		history->unsorted |= last.time > task.time;
	}
	VEC_PUSH(&history->tasks, task);
}

static void note_task(struct spe_tasks *tasks, int32_t cpu, struct task_since task)
{
	if (task.pid < 0 || task.tid < 0)
		return;
	extend_history(&tasks->by_tid, task.tid, task);
	if (cpu >= 0)
		extend_history(&tasks->by_cpu, cpu, task);
}

void spe_tasks_note(struct spe_tasks *tasks, const struct perf_events *events,
		    const struct perf_record *record)
{
	struct cursor body = record->body;
	struct task_since named, own;
	struct perf_origin origin;

	if (record->type != PERF_COMM && record->type != PERF_FORK && record->type != PERF_SWITCH &&
	    record->type != PERF_SWITCH_CPU_WIDE && record->type != PERF_ITRACE_START)
		return;
	origin = perf_events_origin(events, body);
	own = (struct task_since){origin.time, origin.pid, origin.tid};
	named.time = origin.time;
	named.pid = (int32_t)cursor_u32(&body);
	if (record->type == PERF_FORK)
		cursor_u32(&body);
	named.tid = (int32_t)cursor_u32(&body);
	tasks->system_wide |= record->type == PERF_SWITCH_CPU_WIDE;
	if (record->type == PERF_COMM || record->type == PERF_FORK) {
		note_task(tasks, -1, named);
	} else if (record->type == PERF_ITRACE_START) {
		note_task(tasks, origin.cpu, named);
	} else if (!(record->misc & SWITCH_OUT)) {
		note_task(tasks, origin.cpu, own);
	} else if (record->type == PERF_SWITCH_CPU_WIDE) {
		/* The first to leave a CPU has had it from the start. */
		own.time = 0;
		if (!table_find(&tasks->by_cpu, &origin.cpu))
			note_task(tasks, origin.cpu, own);
		note_task(tasks, origin.cpu, named);
	}
}

/* The last task that began by then, or else the first; NULL if there is none. */
static const struct task_since *task_at(struct table *histories, int32_t key, uint64_t time)
{
	struct task_history *history = table_find(histories, &key);
	size_t begun;

	if (!history)
		return NULL;
	if (history->unsorted)
		VEC_SORT(&history->tasks, compare_leading_u64);
	history->unsorted = false;
	VEC_PARTITION(begun, task, &history->tasks, task->time <= time);
	return &history->tasks.items[begun ? begun - 1 : 0];
}

bool spe_tasks_find_running(struct spe_tasks *tasks, struct perf_origin *origin)
{
	const struct task_since *task = task_at(&tasks->by_cpu, origin->cpu, origin->time);

	if (!task)
		return false;
	origin->pid = task->pid;
	origin->tid = task->tid;
	return true;
}

void spe_tasks_forget(struct spe_tasks *tasks, int32_t cpu, uint64_t time)
{
	const struct task_since *first = task_at(&tasks->by_cpu, cpu, time);
	struct task_history *history = table_find(&tasks->by_cpu, &cpu);
	size_t past = first ? (size_t)(first - history->tasks.items) : 0;

	if (!past || past < history->tasks.count / 2)
		return;
	history->tasks.count -= past;
	memmove(history->tasks.items, first, history->tasks.count * sizeof *first);
}

int32_t spe_tasks_pid(struct spe_tasks *tasks, int32_t tid, uint64_t time)
{
	const struct task_since *task = task_at(&tasks->by_tid, tid, time ? time : UINT64_MAX);

	return task ? task->pid : -1;
}
