#include "frames/stage.h"

#include "arm/frame.h"
#include "base/base64.h"
#include "frames/deformatter.h"
#include "record/trace.h"
#include "record/unit.h"

#include <inttypes.h>

struct route {
	struct route_key {
		uint64_t sink, trace_id;
	} key;
	uint32_t unit;
};

struct unit_cpu {
	uint32_t key;
	int32_t cpu;
};

struct unknown_ids {
	unsigned count, heaviest;
	uint64_t bytes, heaviest_bytes;
};

struct frames_stage {
	struct stream *stream;
	struct deformatter *deformatter; /* large, so NULL until there are frames */
	struct table routes, cpus;
	struct table cpu_tids; /* of the chunk that is being read */
	struct buffer bytes;

	/* The chunk of frames that is being read. */
	bool in_chunk;
	struct piece first;
	uint64_t position;
	struct unknown_ids unknown;
	struct writer *other_fields; /* as text, for each of its trace records */
};

static const char *const consumed_fields[] = {
	"type",	   "chunk",   "format",		 "unit",     "sink",	 "cpu",
	"tid",	   "session", "start_time",	 "time",     "position", "more",
	"barrier", "data",    "next_start_time", "cpu_tids", "cpu_tid",	 NULL,
};

static int32_t cpu_of(const struct frames_stage *stage, uint32_t unit, int32_t otherwise)
{
	const struct unit_cpu *found = table_find(&stage->cpus, &unit);

	return found && found->cpu >= 0 ? found->cpu : otherwise;
}

static void place_on_cpu(const struct frames_stage *stage, struct piece *piece, int32_t otherwise)
{
	const struct cpu_tid *running;

	piece->chunk.cpu = cpu_of(stage, piece->unit, otherwise);
	running = table_find(&stage->cpu_tids, &piece->chunk.cpu);
	piece->cpu_tid = running ? running->tid : 0;
}

static void write_gap(struct frames_stage *stage, enum gap_reason reason, uint64_t bytes,
		      const char *detail)
{
	stream_gap(stage->stream, &(struct gap){.reason = reason,
						.bytes = bytes,
						.has_chunk = true,
						.chunk = stage->first.chunk.number,
						.detail = detail});
}

static void note_unknown_id(struct unknown_ids *unknown, unsigned id, uint64_t bytes)
{
	unknown->count++;
	unknown->bytes += bytes;
	if (bytes > unknown->heaviest_bytes) {
		unknown->heaviest = id;
		unknown->heaviest_bytes = bytes;
	}
}

/* One gap for them all, since bytes that are not frames at all give every id there is. */
static void report_unknown_ids(struct frames_stage *stage)
{
	const struct unknown_ids *unknown = &stage->unknown;
	struct buffer detail = {0};

	buffer_printf(&detail, "no unit in sink %" PRIu64 " has trace id 0x%02x", stage->first.sink,
		      unknown->heaviest);
	if (unknown->count > 1)
		buffer_printf(&detail, ", or %u more", unknown->count - 1);
	write_gap(stage, GAP_UNKNOWN_ID, unknown->bytes, buffer_text(&detail));
	buffer_free(&detail);
}

/* Bytes of a reserved id are triggers and the like, unless a unit was given one, as Linux before
 * 6.3 does from its 49th CPU on. */
static void report_reserved_ids(struct frames_stage *stage, uint64_t bytes)
{
	for (unsigned id = FRAME_ID_RESERVED; id < FRAME_ID_NONE; id++) {
		if (table_find(&stage->routes, &(struct route_key){stage->first.sink, id})) {
			write_gap(stage, GAP_UNKNOWN_ID, bytes,
				  "a unit has a trace id of 0x70 or more, which frames reserve");
			return;
		}
	}
}

static void write_piece(void *context, const struct frame_piece *found)
{
	struct frames_stage *stage = context;
	struct writer *out = stage->stream->out;
	const struct writer *others = stage->other_fields;
	const struct route *route =
		table_find(&stage->routes, &(struct route_key){stage->first.sink, found->id});
	struct piece piece = {.chunk = stage->first.chunk,
			      .format = AUX_RAW,
			      .position = found->position,
			      .more = found->more,
			      .barrier = found->barrier};

	if (!route) {
		if (!found->more)
			note_unknown_id(&stage->unknown, found->id, found->position + found->size);
		return;
	}
	piece.unit = route->unit;
	/* A shared sink puts other CPUs' trace in this CPU's buffer. */
	place_on_cpu(stage, &piece, -1);
	piece_begin_trace(out, &piece);
	if (others->at != others->start)
		writer_raw(out, others->start, (size_t)(others->at - others->start));
	write_bytes(out, "data", found->bytes, found->size);
	writer_end(out);
}

static void begin_chunk(struct frames_stage *stage, const struct record *record,
			const struct piece *piece)
{
	if (!stage->deformatter)
		stage->deformatter = deformatter_new(write_piece, stage);
	stage->in_chunk = true;
	stage->first = *piece;
	stage->position = 0;
	stage->unknown = (struct unknown_ids){0};
	stage->other_fields->at = stage->other_fields->start;
	stage->other_fields->first = false;
	write_fields(stage->other_fields, record, consumed_fields);
}

static void end_chunk(struct frames_stage *stage, bool whole)
{
	struct frame_totals totals = deformatter_finish(stage->deformatter);

	stage->in_chunk = false;
	stream_total(stage->stream, "frames", totals.frames);
	stream_total(stage->stream, "frame_barriers", totals.barriers);
	stream_total(stage->stream, "frame_padding_bytes", totals.padding_bytes);
	stream_total(stage->stream, "frame_reserved_bytes", totals.reserved_bytes);
	if (stage->unknown.count)
		report_unknown_ids(stage);
	if (totals.reserved_bytes)
		report_reserved_ids(stage, totals.reserved_bytes);
	if (totals.unsynced_bytes)
		write_gap(stage, GAP_NO_SYNC, totals.unsynced_bytes,
			  stage->first.format == AUX_PORT
				  ? "bytes before the first frame sync and trace id"
				  : "bytes before the first trace id");
	if (totals.damaged_bytes)
		write_gap(stage, GAP_DAMAGED, totals.damaged_bytes,
			  "bytes out of step with the frame syncs");
	if (totals.ends_in_barrier)
		write_gap(stage, GAP_BARRIER, 0, "no trace follows the barrier");
	if (!whole)
		write_gap(stage, GAP_TRUNCATED, totals.unfinished_bytes,
			  "the chunk's last aux record is missing");
	else if (totals.unfinished_bytes)
		write_gap(stage, GAP_TRUNCATED, totals.unfinished_bytes,
			  "the chunk ends inside a frame");
}

static int read_data(struct frames_stage *stage, const struct record *record, struct error *error)
{
	stage->bytes.size = 0;
	field_bytes(record, "data", &stage->bytes);
	return record_check(record, error);
}

/* The base64 is copied as it stands. It is decoded only to check a spelling with escapes. */
static int pass_raw(struct frames_stage *stage, const struct record *record, struct piece *piece,
		    struct error *error)
{
	const struct value *data = field_find(record, "data");
	struct writer *out = stage->stream->out;

	if (!(data && data->kind == VALUE_PLAIN && base64_is_valid(data->text, data->length)) &&
	    read_data(stage, record, error))
		return -1;
	place_on_cpu(stage, piece, piece->chunk.cpu);
	piece_begin_trace(out, piece);
	write_fields(out, record, consumed_fields);
	write_value(out, "data", data);
	writer_end(out);
	return 0;
}

static int deformat(struct frames_stage *stage, const struct record *record,
		    const struct piece *piece, struct error *error)
{
	const struct buffer *bytes = &stage->bytes;

	if (!stage->in_chunk)
		begin_chunk(stage, record, piece);
	if (piece->position != stage->position && field_find(record, "position"))
		return record_fail(record, error,
				   "field \"position\" is %" PRIu64 ", but chunk %" PRIu64
				   " has had %" PRIu64
				   " bytes; keep all of a chunk's aux records, in order",
				   piece->position, piece->chunk.number, stage->position);
	if (read_data(stage, record, error))
		return -1;
	if (piece->format == AUX_PORT)
		deformatter_write_port(stage->deformatter, bytes->bytes, bytes->size);
	else
		deformatter_write_frames(stage->deformatter, bytes->bytes, bytes->size);
	stage->position += bytes->size;
	if (!piece->more)
		end_chunk(stage, true);
	return 0;
}

static int take_aux(struct frames_stage *stage, const struct record *record, struct error *error)
{
	struct piece piece;

	if (piece_read(record, &piece, error))
		return -1;
	if (stage->in_chunk &&
	    (piece.chunk.number != stage->first.chunk.number ||
	     piece.format != stage->first.format || piece.sink != stage->first.sink))
		end_chunk(stage, false);
	if (!stage->in_chunk) {
		table_free(&stage->cpu_tids);
		piece_read_cpu_tids(record, &stage->cpu_tids);
	}
	if (record_check(record, error))
		return -1;
	return piece.format == AUX_RAW ? pass_raw(stage, record, &piece, error)
				       : deformat(stage, record, &piece, error);
}

static int note_unit(struct frames_stage *stage, const struct record *record, struct error *error)
{
	struct unit unit;

	if (unit_read(record, &unit, error))
		return -1;
	((struct unit_cpu *)table_add(&stage->cpus, &unit.id, NULL))->cpu = unit.cpu;
	if (unit.trace_id >= 0) {
		struct route_key key = {unit.sink, (uint64_t)unit.trace_id};

		((struct route *)table_add(&stage->routes, &key, NULL))->unit = unit.id;
	}
	return 0;
}

static int take_record(void *state, struct record *record, struct error *error)
{
	struct frames_stage *stage = state;

	if (record->type == RECORD_AUX)
		return take_aux(stage, record, error);
	if (record->type == RECORD_UNIT && note_unit(stage, record, error))
		return -1;
	writer_pass(stage->stream->out, record);
	return 0;
}

static void *open_stage(const void *options, struct stream *stream, const struct record *begin)
{
	struct frames_stage *stage = must_calloc(1, sizeof *stage);

	(void)options;
	(void)begin;
	stage->stream = stream;
	stage->routes = TABLE_OF(struct route);
	stage->cpus = TABLE_OF(struct unit_cpu);
	stage->cpu_tids =
		(struct table){.key_size = sizeof(int32_t), .entry_size = sizeof(struct cpu_tid)};
	stage->other_fields = writer_new(-1);
	return stage;
}

static int finish_stage(void *state, struct error *error)
{
	struct frames_stage *stage = state;

	(void)error;
	if (stage->in_chunk)
		end_chunk(stage, false);
	return 0;
}

static void close_stage(void *state)
{
	struct frames_stage *stage = state;

	deformatter_free(stage->deformatter);
	table_free(&stage->routes);
	table_free(&stage->cpus);
	table_free(&stage->cpu_tids);
	buffer_free(&stage->bytes);
	writer_free(stage->other_fields);
	free(stage);
}

const struct filter frame_stage = {
	.open = open_stage,
	.record = take_record,
	.finish = finish_stage,
	.close = close_stage,
};
