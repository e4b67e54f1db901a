#include "maps/threads.h"

#include "base/number.h"

struct inherited_name {
	uint32_t key; /* the fork's order of arrival */
	const char *comm;
};

void threads_init(struct threads *threads, struct timelines *all)
{
	*threads =
		(struct threads){all, TABLE_OF(struct thread), TABLE_OF(struct inherited_name), 0};
}

void threads_free(struct threads *threads)
{
	table_free(&threads->by_tid);
	table_free(&threads->inherited);
}

static const struct timeline_entry *last_by(const struct threads *threads, struct timeline timeline,
					    struct moment moment)
{
	return timeline_latest(threads->all, timeline, ALL_ADDRESSES,
			       (struct window){START_OF(0), moment});
}

static const struct timeline_entry *first_after(const struct threads *threads,
						struct timeline timeline, uint64_t time)
{
	return timeline_earliest(threads->all, timeline, ALL_ADDRESSES,
				 (struct window){END_OF(time), END_OF(UINT64_MAX)});
}

void threads_note(struct threads *threads, enum thread_event event, int32_t tid, int32_t pid,
		  uint64_t time)
{
	struct thread *thread = table_add(&threads->by_tid, &tid, NULL);
	const struct timeline_entry *known = last_by(threads, thread->events, END_OF(time));

	if (event == THREAD_SEEN && known && known->value == (uint32_t)pid)
		return;
	timeline_add(threads->all, &thread->events,
		     (struct timeline_entry){{event, event}, time, NULL, (uint32_t)pid});
}

void threads_name(struct threads *threads, int32_t tid, const char *comm, int32_t parent_tid,
		  uint64_t time)
{
	struct thread *thread = table_add(&threads->by_tid, &tid, NULL);

	/* A record that comes late changes the past. */
	if (time < threads->inherited_until) {
		table_free(&threads->inherited);
		threads->inherited_until = 0;
	}
	timeline_add(threads->all, &thread->names,
		     (struct timeline_entry){{0, 0}, time, (void *)comm, (uint32_t)parent_tid});
}

static const struct timeline_entry *name_by(const struct threads *threads, int32_t tid,
					    struct moment moment)
{
	const struct thread *thread = table_find(&threads->by_tid, &tid);

	return thread ? last_by(threads, thread->names, moment) : NULL;
}

/* Every fork on the way remembers the answer, so a chain of them is gone through once. */
static const char *text_of(struct threads *threads, const struct timeline_entry *name)
{
	const size_t first_new = threads->inherited.count;
	const char *comm = NULL;

	while (name && !(comm = name->what)) {
		bool is_new;
		struct moment fork = timeline_moment(threads->all, name);
		const struct inherited_name *known =
			table_add(&threads->inherited, &fork.order, &is_new);

		threads->inherited_until = max_u64(threads->inherited_until, fork.time);
		comm = known->comm;
		fork.order--;
		name = is_new ? name_by(threads, (int32_t)name->value, fork) : NULL;
	}
	for (size_t i = first_new; i < threads->inherited.count; i++)
		((struct inherited_name *)table_at(&threads->inherited, i))->comm = comm;
	return comm;
}

const char *threads_comm(struct threads *threads, int32_t tid, uint64_t time)
{
	const char *comm = text_of(threads, name_by(threads, tid, END_OF(time)));
	const struct thread *thread = comm ? NULL : table_find(&threads->by_tid, &tid);
	const struct timeline_entry *next =
		thread ? first_after(threads, thread->names, time) : NULL;

	return next ? next->what : comm;
}

struct tid_lifetime threads_lifetime(const struct threads *threads, int32_t tid, uint64_t time)
{
	const struct thread *thread = table_find(&threads->by_tid, &tid);
	const struct timeline_entry *last =
		thread ? last_by(threads, thread->events, END_OF(time)) : NULL;
	const struct timeline_entry *next =
		thread ? first_after(threads, thread->events, time) : NULL;
	struct tid_lifetime lifetime = {tid, {0, next ? next->time - 1 : UINT64_MAX}, false, false};

	if (last) {
		lifetime.pid = (int32_t)last->value;
		lifetime.when.from = last->time;
		lifetime.exited = last->span.first == THREAD_EXITED && last->time < time;
	} else if (next) {
		lifetime.pid = (int32_t)next->value;
		lifetime.unborn = next->span.first == THREAD_FORKED;
	}
	return lifetime;
}
