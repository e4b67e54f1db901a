#include "split/perf/sample_queue.h"

#include "base/number.h"

struct perf_queued_sample {
	uint64_t time;
	size_t offset, size; /* in `bodies` */
	uint16_t misc;
};

void perf_sample_queue_free(struct perf_sample_queue *queue)
{
	VEC_FREE(&queue->waiting);
	buffer_free(&queue->bodies);
	buffer_free(&queue->spare);
}

static void drop_taken(struct perf_sample_queue *queue)
{
	struct buffer kept = queue->spare;
	size_t count = 0;

	kept.size = 0;
	for (; queue->next < queue->waiting.count; queue->next++) {
		struct perf_queued_sample sample = queue->waiting.items[queue->next];

		buffer_append(&kept, queue->bodies.bytes + sample.offset, sample.size);
		sample.offset = kept.size - sample.size;
		queue->waiting.items[count++] = sample;
	}
	queue->waiting.count = count;
	queue->next = 0;
	queue->spare = queue->bodies;
	queue->bodies = kept;
}

void perf_sample_queue_add(struct perf_sample_queue *queue, const struct perf_record *record,
			   uint64_t time)
{
	const size_t count = queue->waiting.count;

	queue->unsorted |= count > queue->next && time < queue->waiting.items[count - 1].time;
	if (queue->next > count / 2)
		drop_taken(queue);
	VEC_PUSH(&queue->waiting, (struct perf_queued_sample){time, queue->bodies.size,
							      record->body.left, record->misc});
	buffer_reserve(&queue->bodies, record->body.left);
	buffer_append(&queue->bodies, record->body.at, record->body.left);
}

DEFINE_ORDER(compare_samples, struct perf_queued_sample, time, offset)

uint64_t perf_sample_queue_time(struct perf_sample_queue *queue)
{
	if (queue->next == queue->waiting.count)
		return UINT64_MAX;
	if (queue->unsorted)
		qsort(queue->waiting.items + queue->next, queue->waiting.count - queue->next,
		      sizeof *queue->waiting.items, compare_samples);
	queue->unsorted = false;
	return queue->waiting.items[queue->next].time;
}

bool perf_sample_queue_take(struct perf_sample_queue *queue, uint64_t until,
			    struct perf_record *record)
{
	const struct perf_queued_sample *sample;

	if (queue->next == queue->waiting.count || perf_sample_queue_time(queue) > until)
		return false;
	sample = &queue->waiting.items[queue->next++];
	*record = (struct perf_record){
		.type = PERF_SAMPLE,
		.misc = sample->misc,
		.body = {.at = queue->bodies.bytes + sample->offset, .left = sample->size}};
	return true;
}
