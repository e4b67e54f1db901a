#include "decode/unit_queues.h"

struct lane {
	struct job job; /* being filled; no course while the unit is between strands */
	size_t member;
	uint64_t chunk;
};

static void swap_buffers(struct buffer *a, struct buffer *b)
{
	struct buffer first = *a;

	*a = *b;
	*b = first;
}

static void send(struct lanes *lanes, struct lane *lane, enum job_ending ending)
{
	lane->job.ending = ending;
	crew_give(lanes->crew, lane->member, &lane->job);
	if (ending < JOB_ENDS)
		return;
	lane->job.course = NULL;
	/* A machine may have hundreds of units, of which few are open at once. */
	swap_buffers(&lane->job.bytes, &lanes->spare);
	buffer_free(&lane->job.bytes);
}

static struct lane *lane_of(struct lanes *lanes, uint32_t unit)
{
	while (lanes->by_unit.count <= unit)
		VEC_PUSH(&lanes->by_unit, NULL);
	if (!lanes->by_unit.items[unit])
		lanes->by_unit.items[unit] = must_calloc(1, sizeof(struct lane));
	return lanes->by_unit.items[unit];
}

struct buffer *lanes_enter(struct lanes *lanes, struct engine_use use, const struct unit *unit,
			   const struct piece *piece)
{
	struct lane *lane = lane_of(lanes, unit->id);

	if (lane->job.course && (lane->chunk != piece->chunk.number))
		send(lanes, lane, JOB_IS_CUT);
	if (!lane->job.course) {
		lane->job.course = course_new(use, unit, &piece->chunk, piece->position);
		lane->member = crew_choose(lanes->crew);
		lane->chunk = piece->chunk.number;
		swap_buffers(&lane->job.bytes, &lanes->spare);
	}
	if (piece->barrier)
		send(lanes, lane, JOB_MEETS_BARRIER);
	return &lane->job.bytes;
}

static void send_whole_windows(struct lanes *lanes, struct lane *lane)
{
	struct buffer *bytes = &lane->job.bytes;
	size_t rest = bytes->size % ENGINE_WINDOW;

	bytes->size -= rest;
	buffer_append(&lanes->spare, bytes->bytes + bytes->size, rest);
	send(lanes, lane, JOB_GOES_ON);
	swap_buffers(bytes, &lanes->spare);
}

void lanes_advance(struct lanes *lanes, const struct piece *piece)
{
	struct lane *lane = lanes->by_unit.items[piece->unit];

	if (!piece->more)
		send(lanes, lane, JOB_ENDS);
	else if (lanes->eager)
		send(lanes, lane, JOB_GOES_ON);
	else if (lane->job.bytes.size >= ENGINE_WINDOW)
		send_whole_windows(lanes, lane);
}

void lanes_finish(struct lanes *lanes)
{
	VEC_EACH (lane, &lanes->by_unit) {
		if (*lane && (*lane)->job.course)
			send(lanes, *lane, JOB_IS_CUT);
		free(*lane);
	}
	VEC_FREE(&lanes->by_unit);
	buffer_free(&lanes->spare);
}
