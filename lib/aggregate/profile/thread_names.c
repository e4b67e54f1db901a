#include "aggregate/profile/thread_names.h"

#include "base/text.h"

struct named_thread {
	int32_t key;
	const char *name;
	uint64_t exit_time; /* or 0 */
};

static struct named_thread *add(struct thread_names *names, int32_t tid)
{
	if (!names->table.entry_size)
		names->table = TABLE_OF(struct named_thread);
	return table_add(&names->table, &tid, NULL);
}

void thread_names_load(struct thread_names *names, const struct record *task)
{
	const char *name = names_share(&names->texts, field_text_or(task, "comm", NULL));
	const int32_t tid = field_int_or(task, "tid", field_int_or(task, "pid", 0));

	if (strcmp(field_text_or(task, "event", ""), "exit") == 0) {
		if (thread_names_get(names, tid))
			add(names, tid)->exit_time = field_time_or(task, "time", 0);
		return;
	}
	if (!name && !field_flag(task, "synthetic"))
		name = thread_names_get(names, field_int_or(task, "parent_tid", -1));
	if (name)
		*add(names, tid) = (struct named_thread){tid, name, 0};
}

void thread_names_forget(struct thread_names *names, uint64_t time)
{
	struct thread_names kept = {0};

	TABLE_EACH (const struct named_thread, thread, &names->table)
		if (!thread->exit_time || thread->exit_time >= time)
			*add(&kept, thread->key) = (struct named_thread){
				thread->key, names_share(&kept.texts, thread->name),
				thread->exit_time};
	thread_names_free(names);
	*names = kept;
}

void thread_names_merge(struct thread_names *sum, const struct thread_names *stream,
			struct names *texts)
{
	TABLE_EACH (const struct named_thread, thread, &stream->table) {
		struct named_thread *known = add(sum, thread->key);

		known->name = text_least(known->name, names_share(texts, thread->name));
	}
}

const char *thread_names_get(const struct thread_names *names, int32_t tid)
{
	const struct named_thread *thread =
		names->table.count ? table_find(&names->table, &tid) : NULL;

	return thread ? thread->name : NULL;
}

void thread_names_free(struct thread_names *names)
{
	table_free(&names->table);
	names_free(&names->texts);
}
