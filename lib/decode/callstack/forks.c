#include "decode/callstack/forks.h"

#include "decode/callstack/frames.h"

enum {
	/* Different stacks kept for one address. Those of a read() would have no end. */
	SNAPSHOT_LIMIT = 16,
	SYSTEM_CALL_SITE_LIMIT = 1 << 10,
	SIBLING_SEARCH_LIMIT = 1 << 10,
};

struct stack_snapshot {
	frame_list frames;
	uint64_t repeats; /* system calls in a row that had this stack, and that no child has taken
			   */
};

struct system_call_site {
	uint64_t address;
	VEC(struct stack_snapshot) snapshots; /* the oldest first */
	bool incomplete;		      /* a system call here has no snapshot */
};

struct announced_child {
	int32_t tid;
	bool new_process, started;
};

struct fork_origin {
	int32_t parent_tid;
	size_t index; /* among the parent's children */
};

struct forking_task {
	int32_t key;
	VEC(struct fork_origin) origins; /* that are still to be seen; a tid may be used again */
	VEC(struct announced_child) children;
	size_t first_unstarted;
	VEC(struct system_call_site) sites;
};

struct forks forks_new(void)
{
	return (struct forks){TABLE_OF(struct forking_task)};
}

static void clear_site(struct system_call_site *site)
{
	VEC_EACH (snapshot, &site->snapshots)
		VEC_FREE(&snapshot->frames);
	VEC_FREE(&site->snapshots);
	site->incomplete = false;
}

static void clear_sites(struct forking_task *task)
{
	VEC_EACH (site, &task->sites)
		clear_site(site);
	VEC_FREE(&task->sites);
}

static void free_task(struct forking_task *task)
{
	clear_sites(task);
	VEC_FREE(&task->origins);
	VEC_FREE(&task->children);
}

void forks_free(struct forks *forks)
{
	TABLE_EACH (struct forking_task, task, &forks->tasks)
		free_task(task);
	table_free(&forks->tasks);
}

static bool expects_child(const struct forking_task *task)
{
	return task && task->first_unstarted < task->children.count;
}

void forks_announce(struct forks *forks, int32_t parent_tid, int32_t tid, bool new_process)
{
	struct forking_task *task = table_add(&forks->tasks, &parent_tid, NULL);
	struct fork_origin origin = {parent_tid, task->children.count};

	VEC_PUSH(&task->children, (struct announced_child){tid, new_process, false});
	task = table_add(&forks->tasks, &tid, NULL);
	VEC_PUSH(&task->origins, origin);
}

static struct system_call_site *find_site(const struct forking_task *task, uint64_t address)
{
	VEC_EACH (site, &task->sites)
		if (site->address == address)
			return site;
	return NULL;
}

/* A node stands for all the functions and call sites above it. */
static bool has_stack(const struct stack_snapshot *snapshot, const struct shadow *shadow)
{
	return snapshot->frames.count == shadow->frames.count &&
	       snapshot->frames.items[snapshot->frames.count - 1].node == frames_top(shadow)->node;
}

static void add_snapshot(struct system_call_site *site, const struct shadow *shadow)
{
	size_t count = site->snapshots.count;
	struct stack_snapshot snapshot = {.repeats = 1};

	if (count && has_stack(&site->snapshots.items[count - 1], shadow)) {
		site->snapshots.items[count - 1].repeats++;
	} else if (count == SNAPSHOT_LIMIT || shadow->frames.count > STACK_DEPTH_LIMIT) {
		clear_site(site);
		site->incomplete = true;
	} else {
		VEC_EACH (frame, &shadow->frames)
			VEC_PUSH(&snapshot.frames, *frame);
		VEC_PUSH(&site->snapshots, snapshot);
	}
}

void forks_note_system_call(struct forks *forks, int32_t tid, const struct shadow *shadow)
{
	struct forking_task *task = table_find(&forks->tasks, &tid);
	const struct shadow_frame *top = frames_top(shadow);
	struct system_call_site *site;

	if (!expects_child(task) || !top || top->kind != FRAME_INTERRUPT)
		return;
	if (!find_site(task, top->return_address) && task->sites.count < SYSTEM_CALL_SITE_LIMIT)
		VEC_PUSH(&task->sites, (struct system_call_site){.address = top->return_address});
	site = find_site(task, top->return_address);
	if (site && !site->incomplete)
		add_snapshot(site, shadow);
}

/* How many of the children before this one have not started; SIZE_MAX if too many to count. */
static size_t unstarted_before(const struct forking_task *parent, size_t index)
{
	size_t count = 0;

	if (index - parent->first_unstarted > SIBLING_SEARCH_LIMIT)
		return SIZE_MAX;
	for (size_t i = parent->first_unstarted; i < index; i++)
		count += !parent->children.items[i].started;
	return count;
}

/* The snapshot of the system call that comes after `skipped` others, or NULL. */
static struct stack_snapshot *snapshot_after(const struct system_call_site *site, size_t skipped)
{
	struct stack_snapshot *only = NULL;
	size_t waiting = 0;

	VEC_EACH (snapshot, &site->snapshots) {
		if (skipped < snapshot->repeats)
			return snapshot;
		skipped -= snapshot->repeats;
		waiting += snapshot->repeats > 0;
		only = snapshot->repeats ? snapshot : only;
	}
	return waiting == 1 ? only : NULL;
}

static void drop_taken_snapshots(struct system_call_site *site)
{
	size_t kept = 0;

	VEC_EACH (snapshot, &site->snapshots) {
		if (snapshot->repeats)
			site->snapshots.items[kept++] = *snapshot;
		else
			VEC_FREE(&snapshot->frames);
	}
	site->snapshots.count = kept;
}

static void mark_started(struct forking_task *parent, size_t index)
{
	parent->children.items[index].started = true;
	while (expects_child(parent) && parent->children.items[parent->first_unstarted].started)
		parent->first_unstarted++;
	if (!expects_child(parent))
		clear_sites(parent);
}

void forks_inherit(struct forks *forks, int32_t tid, uint64_t address, struct shadow *shadow)
{
	struct forking_task *task = table_find(&forks->tasks, &tid);
	const struct shadow_frame *top = frames_top(shadow);

	if (!task || !task->origins.count || (top && top->return_address == address))
		return;
	struct fork_origin origin = task->origins.items[0];
	struct forking_task *parent = table_find(&forks->tasks, &origin.parent_tid);
	struct system_call_site *site = find_site(parent, address);

	/* With a stack, it is an earlier thread of the same tid that goes on. */
	if (!site && top && top->level == 0)
		return;
	struct stack_snapshot *snapshot =
		site ? snapshot_after(site, unstarted_before(parent, origin.index)) : NULL;

	if (snapshot && parent->children.items[origin.index].new_process)
		shadow_inherit(shadow, &snapshot->frames);
	if (snapshot) {
		snapshot->repeats--;
		drop_taken_snapshots(site);
	}
	memmove(task->origins.items, task->origins.items + 1,
		--task->origins.count * sizeof origin);
	mark_started(parent, origin.index);
}

void forks_lose_parent(struct forks *forks, int32_t tid)
{
	struct forking_task *task = table_find(&forks->tasks, &tid);

	if (task)
		clear_sites(task);
}

void forks_forget_thread(struct forks *forks, int32_t tid)
{
	struct forking_task *task = table_find(&forks->tasks, &tid);

	if (!task)
		return;
	VEC_EACH (origin, &task->origins)
		mark_started(table_find(&forks->tasks, &origin->parent_tid), origin->index);
	VEC_FREE(&task->origins);
}

void forks_drop_finished(struct forks *forks)
{
	struct table all = forks->tasks;

	*forks = forks_new();
	TABLE_EACH (struct forking_task, task, &all) {
		if (expects_child(task) || task->origins.count)
			*(struct forking_task *)table_add(&forks->tasks, &task->key, NULL) = *task;
		else
			free_task(task);
	}
	table_free(&all);
}

void forks_change_tree(struct forks *forks, struct call_tree *tree, const struct call_tree *old,
		       uint32_t *copies)
{
	TABLE_EACH (struct forking_task, task, &forks->tasks)
		VEC_EACH (site, &task->sites)
			VEC_EACH (snapshot, &site->snapshots)
				frame_list_change_tree(&snapshot->frames, tree, old, copies);
}
