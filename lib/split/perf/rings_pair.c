/* Pairs AUX records with the buffers that hold their bytes.
 *
 * Two writers describe one ring. The kernel adds an AUX record whenever it drains the sink: "these
 * bytes are one chunk", which decodes on its own. The recorder copies out whatever is new, whenever
 * it wakes, as an AUXTRACE record: a buffer. Both count offsets in all the bytes that ever went
 * through the ring, and that is all they share. A buffer may hold many chunks, a chunk may straddle
 * buffers, and either record may come first, or be lost:
 *
 *   chunks    |--1--|---2---|  |-3-|-----4-----|
 *   buffers   |-------A------|pad|   |----B----|--C--|
 *
 * So for a batch of marks (a file's are one batch; a pipe has one for each round):
 *   1. each mark finds its ring, by CPU or by thread;
 *   2. each ring's buffers are sorted and made disjoint, since padding and snapshots overlap;
 *   3. its chunks are sorted and made disjoint, so that no byte is counted twice;
 *   4. stored bytes that no chunk claims (C) are counted as lost. chunks.c counts the reverse (3).
 * A ring that has no AUX record at all makes each of its buffers a chunk. */
#include "split/perf/rings.h"

#include "base/number.h"

/* Buffers are padded to this size, with bytes that belong to no chunk. */
enum { ALIGNMENT = 8 };
enum { ETE_IGNORE = 0x70 };
/* With more marks than this behind it, a chunk's bytes are no longer waited for. */
enum { WAITING_MARKS_LIMIT = 1 << 16 };

/* NULL if no buffer or earlier mark has made it yet. */
static struct perf_ring *find_ring(const struct perf_rings *rings, const struct perf_origin *origin)
{
	const struct perf_ring_key of_cpu = {origin->cpu, -1}, of_thread = {-1, origin->tid};
	struct perf_ring *first = rings->table.entries;
	struct perf_ring *ring = origin->cpu >= 0 ? table_find(&rings->table, &of_cpu) : NULL;

	if (!ring)
		ring = table_find(&rings->table, &of_thread);
	/* A sole ring is the one, unless both sides name an owner. */
	if (!ring && rings->stored_rings == 1 &&
	    (first->key.cpu >= 0 ? origin->cpu < 0 : origin->tid < 0 || first->key.tid < 0))
		ring = first;
	return ring;
}

static struct perf_ring *ring_of(struct perf_rings *rings, const struct perf_origin *origin)
{
	const struct perf_ring_key of_cpu = {origin->cpu, -1}, of_thread = {-1, origin->tid};
	const bool per_cpu = rings->stored_rings ? perf_rings_are_per_cpu(rings) : origin->cpu >= 0;
	struct perf_ring *ring = find_ring(rings, origin);

	return ring ? ring : perf_rings_add(rings, per_cpu ? of_cpu : of_thread);
}

/* The recorder reads a ring's records and then its bytes, so those may be a round behind. Bytes
 * that a later buffer has passed over will never come. */
uint64_t perf_rings_stored_until(const struct perf_rings *rings, uint64_t until)
{
	if (rings->waiting.count > WAITING_MARKS_LIMIT)
		return until;
	VEC_EACH (mark, &rings->waiting) {
		const struct perf_ring *ring;

		if (!mark->size || mark->origin.time > until)
			continue;
		ring = find_ring(rings, &mark->origin);
		if (!ring || ring->stored_end < mark->offset + mark->size)
			until = mark->origin.time - (mark->origin.time > 0);
	}
	return until;
}

DEFINE_ORDER(compare_buffers, struct perf_buffer, offset, order)

/* Padding and repeated snapshots overlap the next buffer, whose bytes are then the right ones. */
static void separate_buffers(struct perf_rings *rings, struct perf_ring *ring)
{
	size_t kept = 0;

	VEC_SORT(&ring->buffers, compare_buffers);
	VEC_EACH (buffer, &ring->buffers) {
		struct perf_buffer *last = kept ? &ring->buffers.items[kept - 1] : NULL;

		if (last && buffer->offset + buffer->bytes.size < last->offset + last->bytes.size) {
			perf_rings_drop_buffer(rings, buffer);
			continue;
		}
		if (last)
			last->bytes.size = min_u64(last->bytes.size, buffer->offset - last->offset);
		if (last && !last->bytes.size)
			perf_rings_drop_buffer(rings, &ring->buffers.items[--kept]);
		ring->buffers.items[kept++] = *buffer;
	}
	ring->buffers.count = kept;
}

/* Without an AUX record to say so, raw trace shows by the A-sync that opens it. */
static int guess_flags(const struct file_extent *bytes, uint64_t *flags, struct error *error)
{
	static const uint8_t sync[12] = {[11] = 0x80};
	uint8_t head[sizeof sync] = {0};

	if (extent_read(bytes, 0, head, min_u64(bytes->size, sizeof head), error))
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

	RETURN_IF_ORDERED(COMPARE(a->ring, b->ring));
	RETURN_IF_ORDERED(COMPARE(fixed_end(a), fixed_end(b)));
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

		if (extent_read(bytes, 0, block, size, error))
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

/* An earlier batch has had the bytes up to `end`. */
static bool trim_front(struct perf_mark *mark, uint64_t end)
{
	const uint64_t shared = min_u64(mark->size, end - mark->offset);

	mark->offset += shared;
	mark->size -= shared;
	return !(mark->flags & PERF_AUX_OVERWRITE);
}

/* No byte may be counted twice, and none left out without a word. */
static int separate_chunks(struct perf_rings *rings, bool is_final, struct error *error)
{
	struct perf_mark *mark = rings->marks.items;
	size_t left = rings->marks.count;

	TABLE_EACH (struct perf_ring, ring, &rings->table) {
		const uint64_t written_end = ring->claimed_end;
		struct perf_mark *last = NULL;

		for (; left && mark->ring == table_index(&rings->table, ring); mark++, left--) {
			if (mark->size && mark->offset < written_end)
				rings->overlaps += trim_front(mark, written_end);
			if (!mark->size)
				continue;
			if (last && mark->offset < ring->claimed_end)
				rings->overlaps += trim_overlap(last, mark);
			if (count_unannounced(rings, ring, ring->claimed_end, mark->offset, error))
				return -1;
			last = mark;
			ring->claimed_end = mark->offset + mark->size;
		}
		if (is_final &&
		    count_unannounced(rings, ring, ring->claimed_end, UINT64_MAX, error))
			return -1;
	}
	return 0;
}

/* Only a buffer tells whether rings go by CPU or by thread, so all marks wait for the first. */
static void take_batch(struct perf_rings *rings, uint64_t until)
{
	size_t kept = 0;

	rings->marks.count = 0;
	if (!rings->stored_rings && until != UINT64_MAX)
		return;
	VEC_EACH (mark, &rings->waiting) {
		struct perf_ring *ring;

		if (mark->origin.time > until) {
			rings->waiting.items[kept++] = *mark;
			continue;
		}
		ring = mark->kind == PERF_MARK_RUNNING ? find_ring(rings, &mark->origin)
						       : ring_of(rings, &mark->origin);
		if (!ring)
			continue;
		ring->announced |= mark->kind == PERF_MARK_CHUNK;
		mark->ring = (uint32_t)table_index(&rings->table, ring);
		VEC_PUSH(&rings->marks, *mark);
	}
	rings->waiting.count = kept;
	if (until == UINT64_MAX)
		VEC_FREE(&rings->waiting);
}

int perf_rings_pair(struct perf_rings *rings, bool snapshot, uint64_t until, struct error *error)
{
	const bool is_final = until == UINT64_MAX;

	take_batch(rings, until);
	TABLE_EACH (struct perf_ring, ring, &rings->table) {
		if (ring->announced || snapshot)
			separate_buffers(rings, ring);
		if (!ring->announced && is_final && announce_buffers(rings, ring, error))
			return -1;
	}
	VEC_SORT(&rings->marks, compare_places);
	return separate_chunks(rings, is_final, error);
}
