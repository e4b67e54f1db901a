#include "split/perf/threads.h"

#include "base/number.h"

enum { FEW_THREADS = 1024 };

struct known_thread {
	int32_t key, pid;
	bool exited;
};

struct perf_threads perf_threads_new(void)
{
	return (struct perf_threads){TABLE_OF(struct perf_thread),
				     .known = TABLE_OF(struct known_thread)};
}

void perf_threads_free(struct perf_threads *threads)
{
	table_free(&threads->mentions);
	table_free(&threads->known);
}

void perf_threads_mention(struct perf_threads *threads, int32_t pid, int32_t tid, uint64_t time,
			  bool introduced)
{
	struct perf_thread mention = {{pid, tid}, time, introduced};
	struct perf_thread *thread;
	bool added;

	if (pid <= 0 || tid <= 0)
		return;
	thread = threads->last < threads->mentions.count
			 ? table_at(&threads->mentions, threads->last)
			 : NULL;
	if (thread && thread->key.pid == pid && thread->key.tid == tid && time > thread->time)
		return;
	thread = table_add(&threads->mentions, &mention.key, &added);
	threads->last = table_index(&threads->mentions, thread);
	if (added || time < thread->time || (time == thread->time && introduced))
		*thread = mention;
}

DEFINE_ORDER(compare_threads, struct perf_thread, key.tid, time, key.pid)

/* True if the thread needs a task record. */
static bool learn(struct perf_threads *threads, struct perf_thread *thread)
{
	bool is_new;
	struct known_thread *known = table_add(&threads->known, &thread->key.tid, &is_new);
	const bool moves = known->pid != thread->key.pid;

	/* The first owner of a tid ran before the record that gave it away. */
	if (is_new)
		thread->time = min_u64(thread->time, threads->completed);
	if (moves || thread->introduced) {
		threads->exited -= known->exited;
		*known = (struct known_thread){thread->key.tid, thread->key.pid, false};
	}
	return moves && !thread->introduced && (!is_new || thread->key.pid != thread->key.tid);
}

void perf_threads_complete(struct perf_threads *threads, uint64_t until,
			   void (*introduce)(void *context, const struct perf_thread *thread),
			   void *context)
{
	struct table later = TABLE_OF(struct perf_thread);

	table_sort(&threads->mentions, compare_threads);
	TABLE_EACH (struct perf_thread, thread, &threads->mentions) {
		if (thread->time > until)
			*(struct perf_thread *)table_add(&later, &thread->key, NULL) = *thread;
		else if (learn(threads, thread))
			introduce(context, thread);
	}
	table_free(&threads->mentions);
	threads->mentions = later;
	threads->completed = until;
}

void perf_threads_exit(struct perf_threads *threads, int32_t tid)
{
	struct known_thread *known = table_find(&threads->known, &tid);

	if (!known)
		return;
	threads->exited += !known->exited;
	known->exited = true;
}

void perf_threads_forget(struct perf_threads *threads)
{
	struct table alive = TABLE_OF(struct known_thread);

	if (threads->exited < threads->known.count / 2 + FEW_THREADS)
		return;
	TABLE_EACH (struct known_thread, known, &threads->known)
		if (!known->exited ||
		    table_find(&threads->mentions, (int32_t[]){known->pid, known->key}))
			*(struct known_thread *)table_add(&alive, &known->key, NULL) = *known;
	table_free(&threads->known);
	threads->known = alive;
	threads->exited = 0;
	TABLE_EACH (struct known_thread, known, &alive)
		threads->exited += known->exited;
}
