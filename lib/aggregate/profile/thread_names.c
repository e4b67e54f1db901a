#include "aggregate/profile/thread_names.h"

#include "base/text.h"

struct named_thread {
	int32_t key;
	const char *name;
};

static struct named_thread *add(struct thread_names *names, int32_t tid)
{
	if (!names->table.entry_size)
		names->table = TABLE_OF(struct named_thread);
	return table_add(&names->table, &tid, NULL);
}

void thread_names_load(struct thread_names *names, const struct record *task, struct names *texts)
{
	const char *name = names_share(texts, field_text_or(task, "comm", NULL));

	if (!name && !field_flag(task, "synthetic"))
		name = thread_names_get(names, field_int_or(task, "parent_tid", -1));
	if (name)
		add(names, field_int_or(task, "tid", field_int_or(task, "pid", 0)))->name = name;
}

void thread_names_merge(struct thread_names *sum, struct thread_names *stream)
{
	TABLE_EACH (const struct named_thread, thread, &stream->table) {
		struct named_thread *known = add(sum, thread->key);

		known->name = text_least(known->name, thread->name);
	}
	thread_names_free(stream);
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
}
