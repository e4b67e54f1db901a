#include "decode/pieces.h"

#include "base/number.h"
#include "decode/flow/engine.h"
#include "decode/opencsd/etmv3_ptm.h"
#include "decode/patching/patches.h"

#include <inttypes.h>
#include <stdio.h>

static struct engine_use engine_for(const struct decode_stage *stage, const struct unit *unit)
{
	enum engine_choice choice = stage->shared.options->engine;

	if (stage->mode && stage->mode->reader)
		return (struct engine_use){stage->mode->reader, stage->sink.self};
	if (choice == ENGINE_FAST || (choice == ENGINE_AUTO && unit_is_etmv4_or_ete(unit)))
		return (struct engine_use){&fast_engine, NULL};
	return (struct engine_use){etmv3_or_ptm(unit) ? &etmv3_ptm_engine : &opencsd_engine, NULL};
}

static struct buffer *enter_queue(struct decode_stage *stage, const struct piece *piece)
{
	const struct trace_source *source = table_find(&stage->sources, &piece->unit);
	const struct decode_options *options = stage->shared.options;

	stage->trace_end = max_u64(stage->trace_end, piece->chunk.time);
	/* The others carry a branch, cycles or time across an A-sync. */
	stage->queues.hands_over = !stage->mode && options->compat == COMPAT_NONE &&
				   options->weight == WEIGHT_INSTRUCTIONS &&
				   !stage->shared.decode.selection.time.given;
	return unit_queues_enter(&stage->queues, engine_for(stage, &source->unit), &source->unit,
				 piece);
}

void decode_take_ordered(void *self, const struct piece *piece, const uint8_t *bytes, size_t size)
{
	struct decode_stage *stage = self;

	buffer_append(enter_queue(stage, piece), bytes, size);
	unit_queues_advance(&stage->queues, piece);
}

void decode_drain(struct decode_stage *stage)
{
	thread_pool_drain(stage->queues.pool);
	if (stage->mode && stage->mode->drain)
		stage->mode->drain(stage->sink.self);
}

void decode_take_writer(void *state)
{
	struct decode_stage *stage = state;

	if (stage->mode)
		decode_drain(stage);
}

void decode_take_ordered_gap(void *self, enum gap_reason reason)
{
	struct decode_stage *stage = self;

	if (!stage->mode->gap)
		return;
	unit_queues_pause(&stage->queues);
	decode_drain(stage);
	stage->mode->gap(stage->sink.self, reason);
}

static void refuse_protocol(struct decode_stage *stage, const struct trace_source *source)
{
	char detail[UNIT_NAME_SIZE + 40];

	snprintf(detail, sizeof detail, "trace of protocol %s", unit_protocol_name(&source->unit));
	statistics_add_gap(&stage->stats,
			   &(struct gap){.reason = GAP_UNSUPPORTED,
					 .bytes = source->position,
					 .has_unit = true,
					 .has_chunk = true,
					 .unit = source->key,
					 .chunk = source->chunk,
					 .detail = detail},
			   NULL);
}

/* The source whose next piece this is, or NULL with an error. */
static struct trace_source *place_piece(struct decode_stage *stage, const struct record *record,
					struct piece *piece, struct error *error)
{
	struct trace_source *source = table_find(&stage->sources, &piece->unit);

	if (!source) {
		record_fail(record, error,
			    "field \"unit\" is %" PRIu32 ", which no unit record has defined; "
			    "a filter must keep the unit records",
			    piece->unit);
		return NULL;
	}
	if (!source->in_chunk || source->chunk != piece->chunk.number)
		source->position = 0;
	if (field_find(record, "position") && piece->position != source->position) {
		record_fail(record, error,
			    "field \"position\" is %" PRIu64 ", but unit %" PRIu32
			    " has had %" PRIu64 " bytes in chunk %" PRIu64
			    "; keep all of a chunk's trace records, in order",
			    piece->position, piece->unit, source->position, piece->chunk.number);
		return NULL;
	}
	piece->position = source->position;
	source->chunk = piece->chunk.number;
	source->in_chunk = piece->more;
	return source;
}

static int pass_piece(struct decode_stage *stage, const struct unit *unit,
		      const struct piece *piece, const struct buffer *bytes, struct error *error)
{
	if (stage->order)
		return order_add(stage->order, unit, stage->sources.count == 1, piece, bytes->bytes,
				 bytes->size, error);
	decode_take_ordered(stage, piece, bytes->bytes, bytes->size);
	return 0;
}

int decode_release_held(struct decode_stage *stage, struct error *error)
{
	int status = 0;

	if (!stage->learning.held.count)
		return 0;
	learning_finish(&stage->learning, &stage->shared.decode);
	VEC_EACH (held, &stage->learning.held)
		if (held->is_gap)
			order_add_gap(stage->order, held->reason);
		else if (!status)
			status = pass_piece(stage, &held->unit, &held->piece, &held->bytes, error);
	learning_free(&stage->learning);
	return status;
}

int decode_take_trace(struct decode_stage *stage, const struct record *record, struct error *error)
{
	struct piece piece;
	struct trace_source *source = piece_read(record, &piece, error)
					      ? NULL
					      : place_piece(stage, record, &piece, error);
	bool selected;
	bool readable, holds;
	struct buffer *bytes = &stage->bytes;
	size_t before;

	if (!source)
		return -1;
	selected = selection_keeps_cpu(&stage->shared.decode.selection,
				       source->unit.cpu >= 0 ? source->unit.cpu : piece.chunk.cpu);
	readable = source->unit.protocol != PROTOCOL_OTHER;
	holds = learning_holds(&stage->learning, &stage->shared.decode);
	bytes->size = 0;
	if (selected && readable && !stage->order && !holds)
		bytes = enter_queue(stage, &piece);
	before = bytes->size;
	field_bytes(record, "data", bytes);
	if (record_check(record, error))
		return -1;
	source->position += bytes->size - before;
	if (!selected)
		return 0;
	stage->input.trace_bytes += bytes->size - before;
	if (!readable && !piece.more)
		refuse_protocol(stage, source);
	else if (readable && holds)
		return learning_add(&stage->learning, &source->unit, &piece, bytes)
			       ? decode_release_held(stage, error)
			       : 0;
	else if (readable && stage->order)
		return pass_piece(stage, &source->unit, &piece, bytes, error);
	else if (readable)
		unit_queues_advance(&stage->queues, &piece);
	return 0;
}

int decode_note_unit(struct decode_stage *stage, const struct record *record, struct error *error)
{
	struct unit unit;

	if (unit_read(record, &unit, error))
		return -1;
	if (stage->order && table_find(&stage->sources, &unit.id) &&
	    order_flush(stage->order, error))
		return -1;
	decode_take_writer(stage);
	((struct trace_source *)table_add(&stage->sources, &unit.id, NULL))->unit = unit;
	return 0;
}
