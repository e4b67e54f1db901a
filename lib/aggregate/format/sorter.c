/* An external merge sort: each full buffer is sorted and written as a run, and a replay merges the
 * runs. They are kept in order of their next item, which costs little as they seldom overlap. */
#include "aggregate/format/sorter.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"

#include <unistd.h>

enum { ITEMS_IN_RUN = 1 << 16, ITEMS_IN_READ = 1 << 8 };

static const char file_name[] = "a temporary file";

struct sorter_run {
	uint64_t offset, end; /* of what is still in the file */
	struct buffer read;
	size_t at;
};

struct sorter {
	size_t item_size;
	int (*compare)(const void *, const void *);
	struct buffer newest;
	VEC(struct sorter_run) runs;
	int fd;
	uint64_t file_size;
	bool failed;
	struct error failure;
};

struct sorter *sorter_new(size_t item_size, int (*compare)(const void *, const void *))
{
	return must_memdup(&(struct sorter){.item_size = item_size, .compare = compare, .fd = -1},
			   sizeof(struct sorter));
}

static void empty(struct sorter *sorter)
{
	VEC_EACH (run, &sorter->runs)
		buffer_free(&run->read);
	VEC_FREE(&sorter->runs);
	buffer_free(&sorter->newest);
	if (sorter->fd >= 0)
		close(sorter->fd);
	sorter->fd = -1;
	sorter->file_size = 0;
}

void sorter_free(struct sorter *sorter)
{
	if (sorter)
		empty(sorter);
	free(sorter);
}

static void sort_newest(struct sorter *sorter)
{
	if (sorter->compare && sorter->newest.size)
		qsort(sorter->newest.bytes, sorter->newest.size / sorter->item_size,
		      sorter->item_size, sorter->compare);
}

static int write_run(struct sorter *sorter, struct error *error)
{
	struct sorter_run run = {.offset = sorter->file_size};

	if (sorter->fd < 0 && (sorter->fd = file_temporary(error)) < 0)
		return -1;
	sort_newest(sorter);
	if (file_write_all(sorter->fd, sorter->newest.bytes, sorter->newest.size))
		return error_errno(error, "cannot write %s in $TMPDIR", file_name);
	run.end = sorter->file_size += sorter->newest.size;
	if (sorter->compare || !sorter->runs.count)
		VEC_PUSH(&sorter->runs, run);
	else
		sorter->runs.items[0].end = run.end;
	sorter->newest.size = 0;
	return 0;
}

void sorter_add(struct sorter *sorter, const void *item)
{
	if (sorter->failed)
		return;
	buffer_append(&sorter->newest, item, sorter->item_size);
	if (sorter->newest.size == ITEMS_IN_RUN * sorter->item_size)
		sorter->failed = write_run(sorter, &sorter->failure);
}

/* Leaves `read` empty at the end of the run. */
static int refill(const struct sorter *sorter, struct sorter_run *run, struct error *error)
{
	size_t size = min_u64(run->end - run->offset, ITEMS_IN_READ * sorter->item_size);

	run->at = run->read.size = 0;
	if (size && file_read_at(sorter->fd, file_name, run->offset,
				 buffer_reserve(&run->read, size), size, error))
		return -1;
	run->read.size = size;
	run->offset += size;
	return 0;
}

/* The runs after this one are in order already. */
static void sink_run(struct sorter *sorter, struct sorter_run *run)
{
	const struct sorter_run *last = &sorter->runs.items[sorter->runs.count - 1];
	struct sorter_run moved = *run;

	for (; sorter->compare && run < last &&
	       sorter->compare(moved.read.bytes + moved.at, run[1].read.bytes + run[1].at) > 0;
	     run++)
		run[0] = run[1];
	*run = moved;
}

static int merge_runs(struct sorter *sorter, void (*take)(void *context, const void *item),
		      void *context, struct error *error)
{
	for (size_t i = sorter->runs.count; i--;) {
		if (!sorter->runs.items[i].read.size &&
		    refill(sorter, &sorter->runs.items[i], error))
			return -1;
		sink_run(sorter, &sorter->runs.items[i]);
	}
	for (size_t first = 0; first < sorter->runs.count;) {
		struct sorter_run *run = &sorter->runs.items[first];

		take(context, run->read.bytes + run->at);
		run->at += sorter->item_size;
		if (run->at == run->read.size && refill(sorter, run, error))
			return -1;
		if (run->read.size)
			sink_run(sorter, run);
		else
			first++;
	}
	return 0;
}

int sorter_replay(struct sorter *sorter, void (*take)(void *context, const void *item),
		  void *context, struct error *error)
{
	int status;

	if (sorter->failed)
		return error_set(error, "%s", sorter->failure.message);
	if (sorter->newest.size) {
		sort_newest(sorter);
		VEC_PUSH(&sorter->runs, (struct sorter_run){.read = sorter->newest});
		sorter->newest = (struct buffer){0};
	}
	status = merge_runs(sorter, take, context, error);
	empty(sorter);
	return status;
}
