/* An external merge sort: each full buffer is sorted and written as a run, and a replay merges the
 * runs. They are kept in order of their next item, which costs little as they seldom overlap. */
#include "aggregate/format/spool.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"

#include <unistd.h>

enum { ITEMS_IN_RUN = 1 << 16, ITEMS_IN_READ = 1 << 8 };

static const char file_name[] = "a temporary file";

struct spool_run {
	uint64_t offset, end; /* of what is still in the file */
	struct buffer read;
	size_t at;
};

struct spool {
	size_t item_size;
	int (*compare)(const void *, const void *);
	struct buffer newest;
	VEC(struct spool_run) runs;
	int fd;
	uint64_t file_size;
	bool failed;
	struct error failure;
};

struct spool *spool_new(size_t item_size, int (*compare)(const void *, const void *))
{
	return must_memdup(&(struct spool){.item_size = item_size, .compare = compare, .fd = -1},
			   sizeof(struct spool));
}

static void empty(struct spool *spool)
{
	VEC_EACH (run, &spool->runs)
		buffer_free(&run->read);
	VEC_FREE(&spool->runs);
	buffer_free(&spool->newest);
	if (spool->fd >= 0)
		close(spool->fd);
	spool->fd = -1;
	spool->file_size = 0;
}

void spool_free(struct spool *spool)
{
	if (spool)
		empty(spool);
	free(spool);
}

static void sort_newest(struct spool *spool)
{
	if (spool->compare && spool->newest.size)
		qsort(spool->newest.bytes, spool->newest.size / spool->item_size, spool->item_size,
		      spool->compare);
}

static int write_run(struct spool *spool, struct error *error)
{
	struct spool_run run = {.offset = spool->file_size};

	if (spool->fd < 0 && (spool->fd = file_temporary(error)) < 0)
		return -1;
	sort_newest(spool);
	if (file_write_all(spool->fd, spool->newest.bytes, spool->newest.size))
		return error_errno(error, "cannot write %s in $TMPDIR", file_name);
	run.end = spool->file_size += spool->newest.size;
	if (spool->compare || !spool->runs.count)
		VEC_PUSH(&spool->runs, run);
	else
		spool->runs.items[0].end = run.end;
	spool->newest.size = 0;
	return 0;
}

void spool_add(struct spool *spool, const void *item)
{
	if (spool->failed)
		return;
	buffer_append(&spool->newest, item, spool->item_size);
	if (spool->newest.size == ITEMS_IN_RUN * spool->item_size)
		spool->failed = write_run(spool, &spool->failure);
}

/* Leaves `read` empty at the end of the run. */
static int refill(const struct spool *spool, struct spool_run *run, struct error *error)
{
	size_t size = min_u64(run->end - run->offset, ITEMS_IN_READ * spool->item_size);

	run->at = run->read.size = 0;
	if (size && file_read_at(spool->fd, file_name, run->offset,
				 buffer_reserve(&run->read, size), size, error))
		return -1;
	run->read.size = size;
	run->offset += size;
	return 0;
}

/* The runs after this one are in order already. */
static void sink_run(struct spool *spool, struct spool_run *run)
{
	const struct spool_run *last = &spool->runs.items[spool->runs.count - 1];
	struct spool_run moved = *run;

	for (; spool->compare && run < last &&
	       spool->compare(moved.read.bytes + moved.at, run[1].read.bytes + run[1].at) > 0;
	     run++)
		run[0] = run[1];
	*run = moved;
}

static int merge_runs(struct spool *spool, void (*take)(void *context, const void *item),
		      void *context, struct error *error)
{
	for (size_t i = spool->runs.count; i--;) {
		if (!spool->runs.items[i].read.size && refill(spool, &spool->runs.items[i], error))
			return -1;
		sink_run(spool, &spool->runs.items[i]);
	}
	for (size_t first = 0; first < spool->runs.count;) {
		struct spool_run *run = &spool->runs.items[first];

		take(context, run->read.bytes + run->at);
		run->at += spool->item_size;
		if (run->at == run->read.size && refill(spool, run, error))
			return -1;
		if (run->read.size)
			sink_run(spool, run);
		else
			first++;
	}
	return 0;
}

int spool_replay(struct spool *spool, void (*take)(void *context, const void *item), void *context,
		 struct error *error)
{
	int status;

	if (spool->failed)
		return error_set(error, "%s", spool->failure.message);
	if (spool->newest.size) {
		sort_newest(spool);
		VEC_PUSH(&spool->runs, (struct spool_run){.read = spool->newest});
		spool->newest = (struct buffer){0};
	}
	status = merge_runs(spool, take, context, error);
	empty(spool);
	return status;
}
