#include "decode/unit_queues.h"

struct unit_queue {
	struct job
		job; /* being filled; no stream decoder while the unit is between trace streams */
	size_t member;
	uint64_t chunk;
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

struct buffer *unit_queues_enter(struct unit_queues *queues, struct engine_use use,
				 const struct unit *unit, const struct piece *piece)
{
	struct unit_queue *queue = queue_of(queues, unit->id);

	if (queues->in_order && queue != queues->current) {
		unit_queues_pause(queues);
		queues->current = queue;
	}
	if (queue->job.decoding && (queue->chunk != piece->chunk.number))
		send(queues, queue, JOB_IS_CUT);
	if (!queue->job.decoding) {
		queue->job.decoding = stream_decoder_new(use, unit, &piece->chunk, piece->position);
		queue->member = thread_pool_choose(queues->pool);
		queue->chunk = piece->chunk.number;
		swap_buffers(&queue->job.bytes, &queues->spare);
	}
	if (piece->barrier)
		send(queues, queue, JOB_MEETS_BARRIER);
	return &queue->job.bytes;
}

static void send_whole_windows(struct unit_queues *queues, struct unit_queue *queue)
{
	struct buffer *bytes = &queue->job.bytes;
	size_t rest = bytes->size % ENGINE_WINDOW;

	bytes->size -= rest;
	buffer_append(&queues->spare, bytes->bytes + bytes->size, rest);
	send(queues, queue, JOB_GOES_ON);
	swap_buffers(bytes, &queues->spare);
}

void unit_queues_advance(struct unit_queues *queues, const struct piece *piece)
{
	struct unit_queue *queue = queues->by_unit.items[piece->unit];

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
