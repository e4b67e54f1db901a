#include "maps/tasks.h"

#include "base/number.h"
#include "maps/reuse.h"

struct tasks *tasks_new(struct images *images)
{
	struct tasks *tasks = must_calloc(1, sizeof *tasks);

	tasks->images = images;
	tasks->processes = TABLE_OF(struct numbered_process);
	ancestry_init(&tasks->ancestry, &tasks->all);
	threads_init(&tasks->threads, &tasks->all);
	reuse_forget(tasks);
	return tasks;
}

void tasks_free(struct tasks *tasks)
{
	reuse_forget(tasks);
	VEC_FREE(&tasks->scratch);
	arena_free(&tasks->arena);
	table_free(&tasks->processes);
	names_free(&tasks->comms);
	threads_free(&tasks->threads);
	ancestry_free(&tasks->ancestry);
	timelines_free(&tasks->all);
	free(tasks);
}

const struct process *tasks_find_process(const struct tasks *tasks, int32_t pid)
{
	const struct numbered_process *numbered = table_find(&tasks->processes, &pid);

	return numbered ? numbered->process : NULL;
}

struct process *tasks_add_process(struct tasks *tasks, int32_t pid)
{
	struct numbered_process *numbered = table_add(&tasks->processes, &pid, NULL);

	if (!numbered->process) {
		numbered->process = arena_alloc(&tasks->arena, sizeof *numbered->process);
		*numbered->process = (struct process){.pid = pid};
	}
	return numbered->process;
}

int tasks_read(struct tasks *tasks, const struct record *task, struct error *error)
{
	enum { FORK, EXEC, COMM, EXIT };
	static const char *const events[] = {"fork", "exec", "comm", "exit"};
	const int event = field_choice(task, "event", events, COUNT_OF(events), -1);
	const int32_t pid = field_int(task, "pid"), tid = field_int_or(task, "tid", pid);
	const int32_t parent = field_int_or(task, "parent_pid", NO_TASK);
	const int32_t parent_tid = field_int_or(task, "parent_tid", parent);
	const uint64_t time = field_time_or(task, "time", 0);
	const char *comm = names_share(&tasks->comms, field_text_or(task, "comm", NULL));
	const bool forks = event == FORK && !field_flag(task, "synthetic");
	struct timeline_entry epoch = {.time = time, .value = event == EXEC};
	struct process *process;

	if (record_check(task, error))
		return -1;
	if (pid == NO_TASK)
		return 0;
	reuse_forget(tasks);
	threads_note(&tasks->threads,
		     forks	     ? THREAD_FORKED
		     : event == EXIT ? THREAD_EXITED
				     : THREAD_SEEN,
		     tid, pid, time);
	if (comm || forks)
		threads_name(&tasks->threads, tid, comm, parent_tid, time);
	if (event != EXEC && !(forks && tid == pid && parent != pid))
		return 0;
	if (forks && parent != NO_TASK)
		epoch.what = tasks_add_process(tasks, parent);
	process = tasks_add_process(tasks, pid);
	ancestry_add(&tasks->ancestry, process, &process->epochs, epoch);
	return 0;
}

void tasks_add_map(struct tasks *tasks, int32_t pid, int32_t tid, bool is_data,
		   struct timeline_entry map)
{
	struct process *process = tasks_add_process(tasks, pid);

	reuse_forget(tasks);
	if (tid != NO_TASK)
		threads_note(&tasks->threads, THREAD_SEEN, tid, pid, map.time);
	if (!is_data && !process->code.root) {
		tasks->mapping_processes++;
		tasks->last_mapping_pid = pid;
	}
	ancestry_add(&tasks->ancestry, process, is_data ? &process->data : &process->code, map);
}

/* Before a fork that is the first we hear of an id, a process may have had it unannounced. */
struct tid_lifetime tasks_lifetime(const struct tasks *tasks, int32_t tid, uint64_t time)
{
	struct tid_lifetime lifetime = threads_lifetime(&tasks->threads, tid, time);

	if (lifetime.unborn && tasks_find_process(tasks, tid)) {
		lifetime.pid = tid;
		lifetime.unborn = false;
	}
	return lifetime;
}

/* An id that is dead or not yet born as the interval starts, and comes to life in it, ran nothing
 * until then. */
void tasks_list_pid_intervals(const struct tasks *tasks, int32_t tid, struct interval when,
			      uint64_t last, pid_intervals *list)
{
	last = min_u64(last, when.until);
	for (uint64_t from = when.from;;) {
		const struct tid_lifetime lifetime = tasks_lifetime(tasks, tid, from);
		const struct process *process = tasks_find_process(tasks, lifetime.pid);
		const bool idle =
			(lifetime.exited || lifetime.unborn) && lifetime.when.until < when.until;

		if (process && !idle)
			VEC_PUSH(list,
				 (struct pid_interval){process,
						       {from, min_u64(lifetime.when.until, last)}});
		if (lifetime.when.until >= last)
			return;
		from = lifetime.when.until + 1;
	}
}

/* Whether the thread may have seen code during `when` that has since been forgotten. */
static bool is_forgotten(const struct tasks *tasks, int32_t tid, struct interval when)
{
	struct tid_lifetime lifetime;
	const struct process *process;

	if (when.from >= tasks->forgotten_until)
		return false;
	lifetime = threads_lifetime(&tasks->threads, tid, tasks->forgotten_until);
	process = tasks_find_process(tasks, lifetime.pid);
	return !process || lifetime.unborn || lifetime.when.from > when.from ||
	       process->known_from > when.from;
}

struct map_lookup tasks_code(struct tasks *tasks, int32_t tid, struct interval when,
			     uint64_t address, struct interval *lasts)
{
	const uint64_t last = reuse_exact_until(tasks, tid, when);
	const struct tid_lifetime lifetime = tasks_lifetime(tasks, tid, when.until);
	struct code_search search = {&tasks->ancestry, address, .images = tasks->images};
	struct map_lookup lookup;

	tasks->scratch.count = 0;
	tasks_list_pid_intervals(tasks, tid, when, last, &tasks->scratch);
	if (last < when.until)
		search.later = reuse_summary(tasks, tid, when, last);
	lookup = process_code(&search, tasks->scratch.items, tasks->scratch.count);
	*lasts = lifetime.when.from <= when.from && last == when.until ? lifetime.when : when;
	if (lookup.answer == MAPS_FOUND && is_forgotten(tasks, tid, when)) {
		lookup.answer = MAPS_AMBIGUOUS;
		*lasts = when;
	}
	return lookup;
}

void tasks_limit_time(const struct tasks *tasks, struct span span, struct interval when,
		      struct interval *lasts)
{
	VEC_EACH (pid_interval, &tasks->scratch)
		process_limit_time(&tasks->all, pid_interval->process, span, when, lasts);
}
