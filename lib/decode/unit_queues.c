#include "decode/unit_queues.h"

#include "decode/handover.h"

/* Of a trace stream, before another decoder may take it up. A multiple of ENGINE_WINDOW. */
enum { PART_SIZE = 512 << 10 };

enum { JOB_ROOM = ENGINE_WINDOW + (128 << 10) }; /* a window, and the record that completes it */

struct unit_queue {
	struct job
		job; /* being filled; no stream decoder while the unit is between trace streams */
	size_t member;
	struct engine_use use;
	struct unit unit;
	struct chunk chunk;
	uint64_t position;    /* of the job's first byte */
	uint64_t next_search; /* the position of the next window in which to look for a handover */
};

static void swap_buffers(struct buffer *a, struct buffer *b)
{
	struct buffer first = *a;

	*a = *b;
	*b = first;
}

static void send(struct unit_queues *queues, struct unit_queue *queue, enum job_ending ending)
{
	queue->job.ending = ending;
	queue->job.number = queues->jobs++;
	queue->position += queue->job.bytes.size;
	thread_pool_submit(queues->pool, queue->member, &queue->job);
	if (ending < JOB_ENDS)
		return;
	queue->job.decoding = NULL;
	/* A machine may have hundreds of units, of which few are open at once. */
	swap_buffers(&queue->job.bytes, &queues->spare);
	buffer_free(&queue->job.bytes);
}

static struct unit_queue *queue_of(struct unit_queues *queues, uint32_t unit)
{
	while (queues->by_unit.count <= unit)
		VEC_PUSH(&queues->by_unit, NULL);
	if (!queues->by_unit.items[unit])
		queues->by_unit.items[unit] = must_calloc(1, sizeof(struct unit_queue));
	return queues->by_unit.items[unit];
}

void unit_queues_pause(struct unit_queues *queues)
{
	struct unit_queue *queue = queues->current;

	queues->current = NULL;
	if (!queue || !queue->job.decoding)
		return;
	send(queues, queue, JOB_PAUSES);
	if (!queues->spare.capacity)
		swap_buffers(&queue->job.bytes, &queues->spare);
	buffer_free(&queue->job.bytes);
}

static void start_part(struct unit_queues *queues, struct unit_queue *queue, uint64_t position)
{
	queue->job.decoding = stream_decoder_new(queue->use, &queue->unit, &queue->chunk, position);
	queue->member = thread_pool_choose(queues->pool);
	queue->position = position;
	queue->next_search = position + PART_SIZE;
}

struct buffer *unit_queues_enter(struct unit_queues *queues, struct engine_use use,
				 const struct unit *unit, const struct piece *piece)
{
	struct unit_queue *queue = queue_of(queues, unit->id);

	if (queues->in_order && queue != queues->current) {
		unit_queues_pause(queues);
		queues->current = queue;
	}
	if (queue->job.decoding && queue->chunk.number != piece->chunk.number)
		send(queues, queue, JOB_IS_CUT);
	if (!queue->job.decoding) {
		queue->use = use;
		queue->unit = *unit;
		queue->chunk = piece->chunk;
		start_part(queues, queue, piece->position);
		swap_buffers(&queue->job.bytes, &queues->spare);
	}
	if (piece->barrier) {
		send(queues, queue, JOB_MEETS_BARRIER);
		queue->next_search = queue->position + PART_SIZE;
	}
	/* Growing step by step would touch twice the memory, and page faults are dear. */
	if (piece->more && !queues->in_order && queue->job.bytes.capacity < JOB_ROOM)
		buffer_reserve(&queue->job.bytes, JOB_ROOM - queue->job.bytes.size);
	return &queue->job.bytes;
}

static void send_whole_windows(struct unit_queues *queues, struct unit_queue *queue)
{
	struct buffer *bytes = &queue->job.bytes;
	const size_t size = bytes->size % ENGINE_WINDOW;
	const uint8_t *rest = bytes->bytes + (bytes->size -= size);

	/* The bytes that were sent stay as they are until this thread sends more. */
	send(queues, queue, JOB_GOES_ON);
	memmove(buffer_reserve(bytes, size), rest, size);
	bytes->size = size;
}

/* Ends the part, and starts the next with the bytes from the handover on. */
static void hand_over(struct unit_queues *queues, struct unit_queue *queue, size_t start,
		      size_t end)
{
	struct buffer *bytes = &queue->job.bytes, rest = {0};
	uint64_t position = queue->position + start;

	swap_buffers(&rest, &queues->spare);
	buffer_append(&rest, bytes->bytes + start, bytes->size - start);
	bytes->size = end;
	send(queues, queue, JOB_ENDS);
	*bytes = rest;
	start_part(queues, queue, position);
}

/* Only in whole windows, so that the parts do not depend on how the bytes came. */
static void look_for_handovers(struct unit_queues *queues, struct unit_queue *queue)
{
	const struct buffer *bytes = &queue->job.bytes;
	struct handover found;

	while (queue->position + bytes->size >= queue->next_search + ENGINE_WINDOW) {
		size_t window = queue->next_search - queue->position;

		queue->next_search += ENGINE_WINDOW;
		if (queues->hands_over &&
		    handover_find(&queue->unit, bytes->bytes + window, ENGINE_WINDOW, &found))
			hand_over(queues, queue, window + found.start, window + found.end);
	}
}

void unit_queues_advance(struct unit_queues *queues, const struct piece *piece)
{
	struct unit_queue *queue = queues->by_unit.items[piece->unit];

	look_for_handovers(queues, queue);
	if (!piece->more)
		send(queues, queue, JOB_ENDS);
	else if (queue->job.bytes.size >= ENGINE_WINDOW)
		send_whole_windows(queues, queue);
}

void unit_queues_finish(struct unit_queues *queues)
{
	unit_queues_pause(queues);
	VEC_EACH (queue, &queues->by_unit) {
		if (*queue && (*queue)->job.decoding)
			send(queues, *queue, JOB_IS_CUT);
		free(*queue);
	}
	VEC_FREE(&queues->by_unit);
	buffer_free(&queues->spare);
}
