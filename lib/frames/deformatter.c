#include "frames/deformatter.h"

#include "arm/trace_port.h"
#include "base/memory.h"
#include "base/number.h"

enum {
	/* Outputs are looked at once a window, which is counted from the chunk's start or its last
	 * barrier. So the inner loop checks no bounds, and the input's cuts leave no mark. */
	WINDOW_FRAMES = 1024,
	PIECE_SIZE = 64 << 10, /* an output with more is delivered */
	/* The odd cache line keeps the outputs from competing for one set. */
	OUTPUT_ROOM = PIECE_SIZE + (WINDOW_FRAMES + 1) * FRAME_SIZE + 48,
	PORT_BATCH_FRAMES = 256,
};

struct id_output {
	uint64_t position;
	size_t before_barrier; /* held bytes that a barrier follows, or 0 */
	bool barrier;	       /* comes before the held bytes */
};

/* Zero at the start of a chunk. */
struct chunk_state {
	struct id_output outputs[FRAME_ID_RESERVED];
	struct frame_totals totals;
	struct frame_port port;
	uint8_t unfinished[FRAME_SIZE];
	size_t unfinished_size;
	size_t window_used;
	uint64_t idless_bytes;
	bool idless_data; /* not all zeros, as memory that was never written is */
	uint64_t bytes_at_barrier;
};

struct deformatter {
	frame_piece_handler *handler;
	void *context;
	struct frame_outputs unpacked;
	struct chunk_state chunk;
	uint8_t (*held)[OUTPUT_ROOM]; /* by id; the pages of unused ids are never touched */
};

static void start_chunk(struct deformatter *deformatter)
{
	deformatter->chunk = (struct chunk_state){0};
	deformatter->unpacked.id = FRAME_ID_NONE;
	for (unsigned id = 0; id < FRAME_STREAMS; id++)
		deformatter->unpacked.next[id] = deformatter->held[id];
}

struct deformatter *deformatter_new(frame_piece_handler *handler, void *context)
{
	struct deformatter *deformatter = must_malloc(sizeof *deformatter);

	deformatter->handler = handler;
	deformatter->context = context;
	deformatter->held = must_reallocarray(NULL, FRAME_STREAMS, OUTPUT_ROOM);
	start_chunk(deformatter);
	return deformatter;
}

void deformatter_free(struct deformatter *deformatter)
{
	if (!deformatter)
		return;
	free(deformatter->held);
	free(deformatter);
}

static size_t held_size(const struct deformatter *deformatter, unsigned id)
{
	return (size_t)(deformatter->unpacked.next[id] - deformatter->held[id]);
}

static size_t discard(struct deformatter *deformatter, unsigned id)
{
	size_t size = held_size(deformatter, id);

	deformatter->unpacked.next[id] = deformatter->held[id];
	return size;
}

static void deliver(struct deformatter *deformatter, unsigned id, size_t size)
{
	struct id_output *output = &deformatter->chunk.outputs[id];
	uint8_t *bytes = deformatter->held[id];
	size_t kept = held_size(deformatter, id) - size;
	struct frame_piece piece = {id, bytes, size, output->position, output->barrier, kept > 0};

	deformatter->handler(deformatter->context, &piece);
	memmove(bytes, bytes + size, kept);
	deformatter->unpacked.next[id] = bytes + kept;
	*output = (struct id_output){.position = output->position + size};
}

/* An output always keeps a byte, so that its last piece can say that it is the last. */
static void drain_output(struct deformatter *deformatter, unsigned id)
{
	struct id_output *output = &deformatter->chunk.outputs[id];

	if (output->before_barrier && held_size(deformatter, id) > output->before_barrier) {
		deliver(deformatter, id, output->before_barrier);
		output->barrier = true;
	}
	if (held_size(deformatter, id) > PIECE_SIZE)
		deliver(deformatter, id, held_size(deformatter, id) - 1);
}

/* Returns how many bytes of trace the chunk has had. */
static uint64_t end_window(struct deformatter *deformatter)
{
	struct chunk_state *chunk = &deformatter->chunk;
	size_t idless = discard(deformatter, FRAME_ID_NONE);
	uint64_t total = 0;

	chunk->window_used = 0;
	chunk->idless_bytes += idless;
	for (size_t i = 0; i < idless; i++)
		chunk->idless_data |= deformatter->held[FRAME_ID_NONE][i] != 0;
	chunk->totals.padding_bytes += discard(deformatter, FRAME_ID_PADDING);
	for (unsigned id = FRAME_ID_RESERVED; id < FRAME_ID_NONE; id++)
		chunk->totals.reserved_bytes += discard(deformatter, id);
	for (unsigned id = 1; id < FRAME_ID_RESERVED; id++) {
		drain_output(deformatter, id);
		total += chunk->outputs[id].position + held_size(deformatter, id);
	}
	return total;
}

static void cross_barrier(struct deformatter *deformatter)
{
	struct chunk_state *chunk = &deformatter->chunk;

	/* A run of barriers says no more than one. */
	if (chunk->totals.barriers++ && !chunk->window_used &&
	    deformatter->unpacked.id == FRAME_ID_NONE)
		return;
	chunk->bytes_at_barrier = end_window(deformatter);
	deformatter->unpacked.id = FRAME_ID_NONE;
	for (unsigned id = 1; id < FRAME_ID_RESERVED; id++) {
		chunk->outputs[id].before_barrier = held_size(deformatter, id);
		chunk->outputs[id].barrier |= !held_size(deformatter, id);
	}
}

static void unpack_frames(struct deformatter *deformatter, const uint8_t *frames, size_t count)
{
	struct chunk_state *chunk = &deformatter->chunk;

	while (count) {
		size_t wanted = min_u64(count, WINDOW_FRAMES - chunk->window_used);
		size_t done = frame_unpack(&deformatter->unpacked, frames, wanted);

		chunk->totals.frames += done;
		chunk->window_used += done;
		if (done < wanted) {
			cross_barrier(deformatter);
			done++;
		} else if (chunk->window_used == WINDOW_FRAMES) {
			end_window(deformatter);
		}
		frames += done * FRAME_SIZE;
		count -= done;
	}
}

void deformatter_write_frames(struct deformatter *deformatter, const uint8_t *bytes, size_t size)
{
	struct chunk_state *chunk = &deformatter->chunk;

	while (size) {
		size_t used = size - size % FRAME_SIZE;

		if (used && !chunk->unfinished_size) {
			unpack_frames(deformatter, bytes, used / FRAME_SIZE);
		} else {
			used = min_u64(size, FRAME_SIZE - chunk->unfinished_size);
			memcpy(chunk->unfinished + chunk->unfinished_size, bytes, used);
			chunk->unfinished_size = (chunk->unfinished_size + used) % FRAME_SIZE;
			if (!chunk->unfinished_size)
				unpack_frames(deformatter, chunk->unfinished, 1);
		}
		bytes += used;
		size -= used;
	}
}

void deformatter_write_port(struct deformatter *deformatter, const uint8_t *bytes, size_t size)
{
	uint8_t frames[PORT_BATCH_FRAMES * FRAME_SIZE];

	if (!size)
		return;
	for (const uint8_t *end = bytes + size; bytes < end;)
		unpack_frames(deformatter, frames,
			      frame_port_read(&deformatter->chunk.port, frames, PORT_BATCH_FRAMES,
					      &bytes, end));
}

struct frame_totals deformatter_finish(struct deformatter *deformatter)
{
	struct chunk_state *chunk = &deformatter->chunk;
	uint64_t trace_bytes = end_window(deformatter);
	struct frame_totals totals = chunk->totals;

	for (unsigned id = 1; id < FRAME_ID_RESERVED; id++)
		if (held_size(deformatter, id))
			deliver(deformatter, id, held_size(deformatter, id));

	frame_port_finish(&chunk->port);
	totals.unsynced_bytes = chunk->port.unsynced_bytes;
	totals.damaged_bytes = chunk->port.damaged_bytes;
	totals.unfinished_bytes = chunk->unfinished_size + chunk->port.filled;
	totals.ends_in_barrier = totals.barriers && trace_bytes == chunk->bytes_at_barrier;
	*(chunk->idless_data ? &totals.unsynced_bytes : &totals.padding_bytes) +=
		chunk->idless_bytes;
	start_chunk(deformatter);
	return totals;
}
