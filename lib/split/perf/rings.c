#include "split/perf/rings.h"

#include "base/file.h"
#include "base/number.h"
#include "base/search.h"

#include <unistd.h>

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

enum { READ_STEP = 1 << 16 };
/* Memory that is used again costs no page faults. */
enum { SPARE_BUFFERS = 8 };

struct running {
	int32_t key, tid;
};

struct perf_rings perf_rings_new(void)
{
	return (struct perf_rings){.table = TABLE_OF(struct perf_ring),
				   .running = TABLE_OF(struct running),
				   .spool = -1};
}

void perf_rings_free(struct perf_rings *rings)
{
	TABLE_EACH (struct perf_ring, ring, &rings->table) {
		VEC_EACH (buffer, &ring->buffers)
			buffer_free(&buffer->memory);
		VEC_FREE(&ring->buffers);
	}
	VEC_EACH (memory, &rings->spare_memory)
		buffer_free(memory);
	VEC_FREE(&rings->spare_memory);
	VEC_FREE(&rings->waiting);
	table_free(&rings->table);
	VEC_FREE(&rings->marks);
	VEC_FREE(&rings->cpu_tids);
	table_free(&rings->running);
	decompressor_free(rings->decompressor);
	if (rings->spool >= 0)
		close(rings->spool);
}

struct perf_origin perf_rings_read_mark(struct perf_rings *rings, const struct perf_events *events,
					struct perf_record *record, uint64_t order)
{
	struct perf_mark mark = {.order = order,
				 .kind = record->type == PERF_ITRACE_START ? PERF_MARK_START
									   : PERF_MARK_CHUNK};
	struct cursor *body = &record->body;

	if (mark.kind == PERF_MARK_START) {
		int32_t pid = (int32_t)cursor_u32(body);
		int32_t tid = (int32_t)cursor_u32(body);

		mark.origin = perf_events_origin(events, *body);
		mark.origin.pid = pid;
		mark.origin.tid = tid;
	} else {
		mark.offset = cursor_u64(body);
		mark.size = cursor_u64(body);
		mark.flags = cursor_u64(body);
		mark.origin = perf_events_origin(events, *body);
		/* In a ring that overwrites itself, the offset is the chunk's end. */
		mark.size = min_u64(mark.size, mark.flags & PERF_AUX_OVERWRITE
						       ? mark.offset
						       : UINT64_MAX - mark.offset);
		if (mark.flags & PERF_AUX_OVERWRITE)
			mark.offset -= mark.size;
	}
	((struct running *)table_add(&rings->running, &mark.origin.cpu, NULL))->tid =
		PERF_NO_THREAD;
	VEC_PUSH(&rings->waiting, mark);
	return mark.origin;
}

/* A CPU's records are in order, so of its switches only the first two threads need a mark. */
void perf_rings_note_running(struct perf_rings *rings, struct perf_origin origin, uint64_t order)
{
	struct running *running = table_add(&rings->running, &origin.cpu, NULL);

	if (origin.tid <= 0)
		origin.tid = PERF_ANY_THREAD;
	if (origin.cpu < 0 || running->tid == origin.tid || running->tid == PERF_ANY_THREAD)
		return;
	running->tid = running->tid == PERF_NO_THREAD ? origin.tid : PERF_ANY_THREAD;
	VEC_PUSH(&rings->waiting, (struct perf_mark){origin, order, .kind = PERF_MARK_RUNNING});
}

/* 0 once all of `in` is in the spool, 1 if it is damaged. */
static int spool_step(struct perf_rings *rings, struct cursor in, struct buffer *out,
		      struct error *error)
{
	int result;

	while ((result = decompressor_step(rings->decompressor, &in, out, error)) > 0) {
		if (file_write_all(rings->spool, out->bytes, out->size))
			return error_errno(error,
					   "cannot decompress to a temporary file (set TMPDIR)");
		rings->spool_size += out->size;
		out->size = 0;
	}
	return result && !decompressor_passed_limit(rings->decompressor) ? 1 : result;
}

/* simpleperf -z makes each buffer a zstd frame. Chunks are read in another order than they are
 * stored, so the bytes go to a file. A damaged frame costs only its buffer. */
static int spool_buffer(struct perf_rings *rings, struct file_extent *bytes, struct error *error)
{
	struct buffer in = {0}, out = {0};
	uint64_t start = rings->spool_size;
	int result = 0;

	if (rings->spool < 0 && (rings->spool = file_temporary(error)) < 0)
		return -1;
	perf_expect_compressed(&rings->decompressor, bytes->size);
	decompressor_restart(rings->decompressor);
	for (uint64_t done = 0; done < bytes->size && !result; done += READ_STEP) {
		size_t size = min_u64(bytes->size - done, READ_STEP);

		result = extent_read(bytes, done, buffer_reserve(&in, size), size, error);
		if (!result)
			result = spool_step(rings, (struct cursor){.at = in.bytes, .left = size},
					    &out, error);
	}
	*bytes = (struct file_extent){rings->spool, "a temporary file", start,
				      rings->spool_size - start, NULL};
	if (result > 0 || decompressor_in_stream(rings->decompressor)) {
		rings->undecompressed++;
		bytes->size = 0;
	}
	buffer_free(&in);
	buffer_free(&out);
	return result < 0 ? -1 : 0;
}

struct perf_ring *perf_rings_add(struct perf_rings *rings, struct perf_ring_key key)
{
	bool added;
	struct perf_ring *ring = table_add(&rings->table, &key, &added);

	if (added)
		ring->clock = (struct perf_ring_clock){.tracing = PERF_NEVER, .session = -1};
	return ring;
}

static struct buffer take_memory(struct perf_rings *rings, struct buffer *memory)
{
	const struct buffer taken = *memory;

	*memory = rings->spare_memory.count ? rings->spare_memory.items[--rings->spare_memory.count]
					    : (struct buffer){0};
	rings->held_bytes += taken.size;
	return taken;
}

void perf_rings_drop_buffer(struct perf_rings *rings, struct perf_buffer *buffer)
{
	rings->held_bytes -= buffer->memory.size;
	if (buffer->memory.bytes && rings->spare_memory.count < SPARE_BUFFERS)
		VEC_PUSH(&rings->spare_memory, buffer->memory);
	else
		buffer_free(&buffer->memory);
}

void perf_rings_forget(struct perf_rings *rings)
{
	TABLE_EACH (struct perf_ring, ring, &rings->table) {
		size_t kept = 0;

		VEC_EACH (buffer, &ring->buffers) {
			if (buffer->offset + buffer->bytes.size <= ring->claimed_end)
				perf_rings_drop_buffer(rings, buffer);
			else
				ring->buffers.items[kept++] = *buffer;
		}
		ring->buffers.count = kept;
	}
}

int perf_rings_read_buffer(struct perf_rings *rings, struct perf_record *record,
			   struct error *error)
{
	const uint8_t *fields = cursor_take(&record->body, 36);
	struct perf_buffer buffer = {.bytes = record->payload};
	struct perf_ring_key key = {-1, -1};
	char magic[sizeof ZSTD_MAGIC - 1] = {0};
	struct perf_ring *ring;

	if (!fields)
		return 0;
	if (extent_read(&buffer.bytes, 0, magic, min_u64(buffer.bytes.size, sizeof magic), error) ||
	    (memcmp(magic, ZSTD_MAGIC, sizeof magic) == 0 &&
	     spool_buffer(rings, &buffer.bytes, error)))
		return -1;
	buffer.offset = load_u64(fields + 8);
	buffer.bytes.size = min_u64(buffer.bytes.size, UINT64_MAX - buffer.offset);
	/* The index at byte 24 numbers the recorder's rings, and is not a CPU. */
	if ((int32_t)load_u32(fields + 32) >= 0)
		key.cpu = (int32_t)load_u32(fields + 32);
	else
		key.tid = (int32_t)load_u32(fields + 28);
	ring = perf_rings_add(rings, key);
	rings->stored_rings += !ring->stored;
	ring->stored = true;
	if (!buffer.bytes.size)
		return 0;
	if (buffer.bytes.memory)
		buffer.memory = take_memory(rings, record->memory);
	buffer.order = rings->stored_bytes;
	VEC_PUSH(&ring->buffers, buffer);
	ring->stored_end = max_u64(ring->stored_end, buffer.offset + buffer.bytes.size);
	rings->stored_bytes += buffer.bytes.size;
	return 0;
}

uint64_t perf_rings_first_order(const struct perf_rings *rings)
{
	uint64_t first = UINT64_MAX;

	VEC_EACH (mark, &rings->marks)
		if (mark->kind != PERF_MARK_RUNNING)
			first = min_u64(first, mark->order);
	VEC_EACH (mark, &rings->waiting)
		if (mark->kind != PERF_MARK_RUNNING)
			first = min_u64(first, mark->order);
	return first;
}

bool perf_rings_are_per_cpu(const struct perf_rings *rings)
{
	const struct perf_ring *first = rings->table.entries;

	return rings->table.count && first->key.cpu >= 0;
}

bool perf_rings_are_ordered(const struct perf_rings *rings)
{
	TABLE_EACH (struct perf_ring, ring, &rings->table)
		if (ring->key.cpu >= 0 && rings->table.count > 1)
			return false;
	return true;
}

size_t perf_ring_find(const struct perf_ring *ring, uint64_t offset)
{
	size_t after;

	VEC_PARTITION(after, buffer, &ring->buffers, buffer->offset <= offset);
	return after ? after - 1 : 0;
}
