#include "split/perf/chunks.h"

#include "base/number.h"
#include "split/perf/gaps.h"

#include <inttypes.h>

enum { FRAME_SIZE = 16, PADDING_MAX = 7 };

static void lose(struct gap *gap, uint64_t bytes)
{
	gap->count++;
	gap->bytes = add_saturating(gap->bytes, bytes);
}

/* Gathers the first unbroken stretch of stored bytes between *from and `until`, moves *from to its
 * start, and returns its size. */
static uint64_t gather(struct perf_chunker *chunker, const struct perf_ring *ring, uint64_t *from,
		       uint64_t until)
{
	uint64_t at = *from;

	chunker->extents.count = 0;
	for (size_t i = perf_ring_find(ring, at); i < ring->buffers.count && at < until; i++) {
		const struct perf_buffer *buffer = &ring->buffers.items[i];
		uint64_t end = min_u64(until, buffer->offset + buffer->bytes.size);
		struct file_extent extent = buffer->bytes;

		if (buffer->offset >= until || (buffer->offset > at && chunker->extents.count))
			break;
		if (end <= at)
			continue;
		if (buffer->offset > at)
			*from = at = buffer->offset;
		extent.offset += at - buffer->offset;
		extent.size = end - at;
		VEC_PUSH(&chunker->extents, extent);
		at = end;
	}
	return at - *from;
}

/* A chunk is whole frames, but only its end is known where its start was overwritten. */
static uint64_t frame_offset(const struct perf_mark *mark, uint64_t offset)
{
	uint64_t from_start = offset - mark->offset;

	return (from_start && mark->flags & PERF_AUX_OVERWRITE ? from_start - mark->size
							       : from_start) %
	       FRAME_SIZE;
}

static int write_gathered(struct perf_chunker *chunker, const struct perf_mark *mark,
			  const struct piece *piece, uint64_t from, struct error *error)
{
	const struct perf_aux_kind *kind = perf_aux_kind(chunker->aux);
	const struct perf_stretch stretch = {mark, &piece->chunk, chunker->extents.items,
					     chunker->extents.count, from == mark->offset};

	if (kind->write_samples)
		return kind->write_samples(chunker->aux, &stretch, chunker->input, chunker->sums,
					   error);
	return input_chunk(chunker->input, piece, stretch.extents, stretch.extent_count, error);
}

/* Writes what there is of a chunk, each unbroken stretch on its own. */
static int write_stretches(struct perf_chunker *chunker, const struct perf_mark *mark,
			   const struct piece *piece, uint64_t *written, struct error *error)
{
	const struct perf_ring *ring = table_at(&chunker->aux->rings.table, mark->ring);
	uint64_t until = mark->offset + mark->size;
	uint64_t size;

	for (uint64_t from = mark->offset; (size = gather(chunker, ring, &from, until));
	     from += size) {
		uint64_t into_frame = frame_offset(mark, from);

		if (piece->format == AUX_FRAMED && into_frame) {
			size = min_u64(FRAME_SIZE - into_frame, until - from);
			continue;
		}
		/* All that is there is the padding of the buffer before. */
		if (size <= PADDING_MAX && size < mark->size)
			continue;
		if (write_gathered(chunker, mark, piece, from, error))
			return -1;
		*written += size;
	}
	return 0;
}

static struct chunk describe(const struct perf_rings *rings, const struct perf_mark *mark)
{
	const struct perf_ring *ring = table_at(&rings->table, mark->ring);
	struct chunk chunk = chunk_default(0);

	chunk.cpu = ring->key.cpu >= 0 ? ring->key.cpu : mark->origin.cpu;
	chunk.tid = ring->key.tid;
	chunk.session = mark->session;
	chunk.start_time = mark->start_time;
	chunk.next_start_time = mark->next_start_time;
	if (mark->origin.time)
		chunk.time = mark->origin.time;
	return chunk;
}

/* The rest is left to etm-decode, since frames may hold any CPU's trace and a CPU any thread's. */
static bool is_selected(const struct input *input, const struct perf_mark *mark,
			const struct chunk *chunk)
{
	const struct selection *selection = &input->selection;

	if (mark->flags & PERF_AUX_UNFRAMED && chunk->cpu >= 0 &&
	    !selection_keeps_cpu(selection, chunk->cpu))
		return false;
	if (chunk->tid >= 0 && mark->origin.pid >= 0 &&
	    !selection_keeps_task(selection, mark->origin.pid, chunk->tid))
		return false;
	return selection_keeps_time(selection, chunk->start_time,
				    input->keep_earlier_trace ? UINT64_MAX : chunk->time);
}

static int write_chunk(struct perf_chunker *chunker, const struct perf_mark *mark,
		       struct error *error)
{
	struct perf_aux *aux = chunker->aux;
	const struct perf_aux_kind *kind = perf_aux_kind(aux);
	struct piece piece = {.chunk = describe(&aux->rings, mark), .format = AUX_RAW};
	/* A sampler collides when an operation is due while it still follows the last. */
	uint64_t collision = kind->write_samples ? mark->flags & PERF_AUX_COLLISION : 0;
	uint64_t written = 0;

	if (!is_selected(chunker->input, mark, &piece.chunk))
		return 0;
	piece.cpu_tids =
		mark->cpu_tid_count ? &aux->rings.cpu_tids.items[mark->first_cpu_tid] : NULL;
	piece.cpu_tid_count = mark->cpu_tid_count;
	if (collision)
		lose(&chunker->collided, 0);
	if (mark->flags & PERF_AUX_LOSSES & ~collision)
		lose(&chunker->truncated, 0);
	if (!mark->size)
		return 0;
	if (kind->place_chunk && !kind->place_chunk(aux, mark, &piece)) {
		lose(&chunker->orphaned, mark->size);
		return 0;
	}
	if (write_stretches(chunker, mark, &piece, &written, error))
		return -1;
	if (mark->flags & PERF_AUX_OVERWRITE)
		chunker->overwritten = add_saturating(chunker->overwritten, mark->size - written);
	else if (written < mark->size)
		lose(&chunker->missing, mark->size - written);
	return 0;
}

void perf_chunks_report(struct perf_chunker *chunker)
{
	struct perf_rings *rings = &chunker->aux->rings;
	struct input *input = chunker->input;
	/* A snapshot takes the whole ring, whatever it holds. */
	uint64_t unannounced =
		chunker->aux->snapshot && (input->chunks || chunker->aux->spe.written)
			? 0
			: rings->unannounced_bytes;

	if (!chunker->dated)
		return;
	perf_gap_with_remark(
		input, chunker->missing,
		"AUX bytes missing: the kernel announced %s that the recorder did not store",
		text_size(chunker->missing.bytes).text);
	perf_gap(input, chunker->truncated);
	perf_gap(input, chunker->collided);
	perf_gap(input, chunker->orphaned);
	perf_gap(input,
		 (struct gap){GAP_LOST_RECORDS, .count = unannounced > 0, .bytes = unannounced,
			      .detail = "trace without an AUX record"});
	perf_gap(input, (struct gap){GAP_DAMAGED, .count = rings->overlaps,
				     .detail = "AUX records claim the same bytes"});
	perf_gap(input, (struct gap){GAP_DAMAGED, .count = rings->undecompressed,
				     .detail = "a buffer cannot be decompressed"});
	chunker->missing.count = chunker->truncated.count = chunker->orphaned.count = 0;
	chunker->collided.count = 0;
	chunker->missing.bytes = chunker->orphaned.bytes = 0;
	rings->unannounced_bytes = rings->overlaps = rings->undecompressed = 0;
}

static void report_overwritten(const struct perf_chunker *chunker)
{
	const struct perf_rings *rings = &chunker->aux->rings;
	struct input *input = chunker->input;

	if (!chunker->overwritten)
		return;
	stream_total(&input->stream, "overwritten_bytes",
		     min_u64(chunker->overwritten, PERF_EXACT_LIMIT));
	remark("%s: %s of trace is in no snapshot%s", input->name,
	       text_size(chunker->overwritten).text,
	       rings->stored_bytes ? ""
				   : ": none was taken; send perf SIGUSR2, or record with -Se");
}

static void refuse(const struct perf_aux *aux, struct input *input)
{
	const struct perf_aux_kind *kind = perf_aux_kind(aux);
	uint64_t bytes = aux->rings.stored_bytes;

	if (kind)
		perf_gap_with_remark(input,
				     (struct gap){GAP_UNSUPPORTED, .count = 1, .bytes = bytes,
						  .detail = kind->name},
				     "holds %s trace (AUX type %" PRIu32
				     "): only its maps, tasks and samples are read",
				     kind->name, aux->type);
	else
		perf_gap(input,
			 (struct gap){GAP_DAMAGED, .count = bytes > 0, .bytes = bytes,
				      .detail = "no AUXTRACE_INFO record describes the trace"});
}

static bool is_readable(const struct perf_aux *aux)
{
	const struct perf_aux_kind *kind = perf_aux_kind(aux);

	return kind && kind->read_units;
}

struct perf_chunker perf_chunker_new(struct perf_aux *aux, struct input *input,
				     struct perf_sums *sums)
{
	return (struct perf_chunker){
		.aux = aux,
		.input = input,
		.sums = sums,
		.collided.reason = GAP_COLLISION,
		.missing.reason = GAP_MISSING_AUX,
		.truncated.reason = GAP_TRUNCATED,
		.orphaned = {GAP_UNKNOWN_ID, .detail = "a CPU without a trace unit"}};
}

void perf_chunker_free(struct perf_chunker *chunker)
{
	VEC_FREE(&chunker->extents);
}

void perf_chunks_date(struct perf_chunker *chunker, uint64_t until)
{
	chunker->dated = true;
	chunker->next = 0;
	perf_rings_date(&chunker->aux->rings, until);
}

static const struct perf_mark *next_mark(struct perf_chunker *chunker)
{
	const struct perf_rings *rings = &chunker->aux->rings;

	for (; chunker->dated && chunker->next < rings->marks.count; chunker->next++)
		if (rings->marks.items[chunker->next].kind == PERF_MARK_CHUNK)
			return &rings->marks.items[chunker->next];
	return NULL;
}

uint64_t perf_chunks_time(struct perf_chunker *chunker)
{
	const struct perf_mark *mark = next_mark(chunker);

	return mark ? mark->origin.time : UINT64_MAX;
}

int perf_chunks_write(struct perf_chunker *chunker, uint64_t until, struct error *error)
{
	const struct perf_mark *mark;

	for (; (mark = next_mark(chunker)) && mark->origin.time <= until; chunker->next++)
		if (write_chunk(chunker, mark, error))
			return -1;
	return 0;
}

void perf_chunks_finish(struct perf_chunker *chunker)
{
	if (!chunker->dated)
		return;
	if (!is_readable(chunker->aux)) {
		refuse(chunker->aux, chunker->input);
		return;
	}
	perf_chunks_report(chunker);
	report_overwritten(chunker);
	if (perf_aux_kind(chunker->aux)->report)
		perf_aux_kind(chunker->aux)->report(chunker->aux, chunker->input);
}
