/* Pairs AUX records with the buffers that hold their bytes. */
#include "split/perf/rings.h"

#include "base/file.h"
#include "base/number.h"

/* Buffers are padded to this size, with bytes that belong to no chunk. */
enum { ALIGNMENT = 8 };
enum { ETE_IGNORE = 0x70 };

/* `stored` rings came from AUXTRACE records. */
static uint32_t ring_of(struct perf_rings *rings, size_t stored, const struct perf_origin *origin)
{
	const struct perf_ring_key of_cpu = {origin->cpu, -1}, of_thread = {-1, origin->tid};
	const struct perf_ring *first = stored ? rings->table.entries : NULL;
	const struct perf_ring *ring = origin->cpu >= 0 ? table_find(&rings->table, &of_cpu) : NULL;
	bool per_cpu = first ? first->key.cpu >= 0 : origin->cpu >= 0;

	if (!ring)
		ring = table_find(&rings->table, &of_thread);
	/* A sole ring is the one, unless both sides name an owner. */
	if (!ring && stored == 1 &&
	    (per_cpu ? origin->cpu < 0 : origin->tid < 0 || first->key.tid < 0))
		ring = first;
	if (!ring)
		ring = table_add(&rings->table, per_cpu ? &of_cpu : &of_thread, NULL);
	return (uint32_t)table_index(&rings->table, ring);
}

static int compare_buffers(const void *left, const void *right)
{
	const struct perf_buffer *a = left;
	const struct perf_buffer *b = right;

	return a->offset != b->offset ? COMPARE(a->offset, b->offset)
				      : COMPARE(a->bytes.offset, b->bytes.offset);
}

/* Padding and repeated snapshots overlap the next buffer, whose bytes are then the right ones. */
static void separate_buffers(struct perf_ring *ring)
{
	size_t kept = 0;

	VEC_SORT(&ring->buffers, compare_buffers);
	VEC_EACH (buffer, &ring->buffers) {
		struct perf_buffer *last = kept ? &ring->buffers.items[kept - 1] : NULL;

		if (last && buffer->offset + buffer->bytes.size < last->offset + last->bytes.size)
			continue;
		if (last)
			last->bytes.size = min_u64(last->bytes.size, buffer->offset - last->offset);
		kept -= last && !last->bytes.size;
		ring->buffers.items[kept++] = *buffer;
	}
	ring->buffers.count = kept;
}

/* Without an AUX record to say so, raw trace shows by the A-sync that opens it. */
static int guess_flags(const struct file_extent *bytes, uint64_t *flags, struct error *error)
{
	static const uint8_t sync[12] = {[11] = 0x80};
	uint8_t head[sizeof sync] = {0};

	if (file_read_at(bytes->fd, bytes->name, bytes->offset, head,
			 min_u64(bytes->size, sizeof head), error))
		return -1;
	*flags = memcmp(head, sync, sizeof sync) == 0 ? PERF_AUX_UNFRAMED : 0;
	return 0;
}

static int announce_buffers(struct perf_rings *rings, struct perf_ring *ring, struct error *error)
{
	uint64_t offset = 0;

	VEC_EACH (buffer, &ring->buffers) {
		struct perf_mark mark = {.origin = {-1, ring->key.tid, ring->key.cpu, 0},
					 .order = UINT64_MAX,
					 .offset = offset,
					 .size = buffer->bytes.size,
					 .ring = (uint32_t)table_index(&rings->table, ring)};

		if (guess_flags(&buffer->bytes, &mark.flags, error))
			return -1;
		VEC_PUSH(&rings->marks, mark);
		buffer->offset = offset;
		offset += mark.size;
	}
	return 0;
}

/* The end of the chunk that the kernel reported, which is more to be trusted than its size. */
static uint64_t fixed_end(const struct perf_mark *mark)
{
	return mark->offset + (mark->flags & PERF_AUX_OVERWRITE ? mark->size : 0);
}

static int compare_places(const void *left, const void *right)
{
	const struct perf_mark *a = left;
	const struct perf_mark *b = right;

	if (a->ring != b->ring)
		return COMPARE(a->ring, b->ring);
	if (fixed_end(a) != fixed_end(b))
		return COMPARE(fixed_end(a), fixed_end(b));
	return COMPARE(a->order, b->order);
}

/* Drops the padding at the front: the recorder's zeros, and the Ignore packets with which the TRBE
 * driver aligns each start. */
static int skip_padding(struct file_extent *bytes, struct error *error)
{
	uint8_t block[4096];

	while (bytes->size) {
		size_t size = min_u64(bytes->size, sizeof block);
		size_t at = 0;

		if (file_read_at(bytes->fd, bytes->name, bytes->offset, block, size, error))
			return -1;
		while (at < size && (!block[at] || block[at] == ETE_IGNORE))
			at++;
		bytes->offset += at;
		bytes->size -= at;
		if (at < size)
			break;
	}
	return 0;
}

/* Counts the trace that is stored in a stretch that no chunk claims. */
static int count_unannounced(struct perf_rings *rings, const struct perf_ring *ring, uint64_t from,
			     uint64_t until, struct error *error)
{
	for (size_t i = perf_ring_find(ring, from); i < ring->buffers.count; i++) {
		const struct perf_buffer *buffer = &ring->buffers.items[i];
		uint64_t start = max_u64(from, buffer->offset);
		uint64_t end = min_u64(until, buffer->offset + buffer->bytes.size);
		struct file_extent bytes = buffer->bytes;

		if (buffer->offset >= until)
			break;
		if (end <= start || end - start < ALIGNMENT)
			continue;
		bytes.offset += start - buffer->offset;
		bytes.size = end - start;
		if (skip_padding(&bytes, error))
			return -1;
		rings->unannounced_bytes += bytes.size;
	}
	return 0;
}

/* True if the overlap is a fault; in a ring that overwrites itself a size is only a bound. */
static bool trim_overlap(struct perf_mark *last, struct perf_mark *next)
{
	uint64_t boundary = min_u64(last->offset + last->size, fixed_end(next));

	last->size = boundary - min_u64(last->offset, boundary);
	next->size -= boundary - next->offset;
	next->offset = boundary;
	return !(next->flags & PERF_AUX_OVERWRITE);
}

/* No byte may be counted twice, and none left out without a word. */
static int separate_chunks(struct perf_rings *rings, struct error *error)
{
	struct perf_mark *mark = rings->marks.items;
	size_t left = rings->marks.count;

	TABLE_EACH (struct perf_ring, ring, &rings->table) {
		struct perf_mark *last = NULL;
		uint64_t end = 0;

		for (; left && mark->ring == table_index(&rings->table, ring); mark++, left--) {
			if (!mark->size)
				continue;
			if (last && mark->offset < end)
				rings->overlaps += trim_overlap(last, mark);
			if (count_unannounced(rings, ring, end, mark->offset, error))
				return -1;
			last = mark;
			end = mark->offset + mark->size;
		}
		if (count_unannounced(rings, ring, end, UINT64_MAX, error))
			return -1;
	}
	return 0;
}

int perf_rings_pair(struct perf_rings *rings, bool snapshot, struct error *error)
{
	size_t stored = rings->table.count;

	VEC_EACH (mark, &rings->marks) {
		struct perf_ring *ring;

		mark->ring = ring_of(rings, stored, &mark->origin);
		ring = table_at(&rings->table, mark->ring);
		ring->announced |= !mark->starts;
	}
	TABLE_EACH (struct perf_ring, ring, &rings->table) {
		if (ring->announced || snapshot)
			separate_buffers(ring);
		if (!ring->announced && announce_buffers(rings, ring, error))
			return -1;
	}
	VEC_SORT(&rings->marks, compare_places);
	return separate_chunks(rings, error);
}
