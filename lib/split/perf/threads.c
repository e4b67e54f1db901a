#include "split/perf/threads.h"

#include "base/number.h"

struct perf_threads perf_threads_new(void)
{
	return (struct perf_threads){TABLE_OF(struct perf_thread)};
}

void perf_threads_free(struct perf_threads *threads)
{
	table_free(&threads->table);
}

void perf_threads_mention(struct perf_threads *threads, int32_t pid, int32_t tid, uint64_t time,
			  bool introduced)
{
	struct perf_thread mention = {{pid, tid}, time, introduced};
	struct perf_thread *thread;
	bool added;

	if (pid <= 0 || tid <= 0)
		return;
	thread = table_add(&threads->table, &mention.key, &added);
	if (added || time < thread->time || (time == thread->time && introduced))
		*thread = mention;
}

static int compare_threads(const void *left, const void *right)
{
	const struct perf_thread *a = left;
	const struct perf_thread *b = right;

	if (a->key.tid != b->key.tid)
		return COMPARE(a->key.tid, b->key.tid);
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->key.pid, b->key.pid);
}

void perf_threads_complete(struct perf_threads *threads,
			   void (*introduce)(void *context, const struct perf_thread *thread),
			   void *context)
{
	int32_t previous_tid = 0;

	table_sort(&threads->table, compare_threads);
	TABLE_EACH (struct perf_thread, thread, &threads->table) {
		bool reused = thread->key.tid == previous_tid;

		previous_tid = thread->key.tid;
		/* The first owner of a tid ran before the record that gave it away. */
		if (!reused)
			thread->time = 0;
		if (!thread->introduced && (reused || thread->key.pid != thread->key.tid))
			introduce(context, thread);
	}
}
