#include "decode/stage.h"

#include "decode/callstack/order.h"
#include "decode/modes.h"
#include "decode/opencsd/engine.h"
#include "decode/replay/replay.h"
#include "decode/summary.h"
#include "decode/unit_queues.h"

#include <inttypes.h>
#include <stdio.h>

struct source {
	uint32_t key;
	struct unit unit;
	bool in_chunk;
	uint64_t chunk, position; /* where its next piece belongs */
};

struct stage {
	struct stream *stream;
	struct setting setting;
	struct table sources;
	struct intake intake;
	struct census replayed;
	struct ledger ledger;
	struct replay replay;

	const struct mode *mode; /* or NULL */
	struct sink sink;
	struct order *order; /* or NULL */
	struct buffer bytes;
	struct lanes lanes;
};

static struct engine_use engine_for(const struct stage *stage, const struct unit *unit)
{
	enum engine_choice choice = stage->setting.options->engine;

	if (stage->mode && stage->mode->reader)
		return (struct engine_use){stage->mode->reader, stage->sink.self};
	if (choice == ENGINE_FAST || (choice == ENGINE_AUTO && unit_is_etmv4_or_ete(unit)))
		return (struct engine_use){&fast_engine, NULL};
	return (struct engine_use){&opencsd_engine, NULL};
}

static struct buffer *enter_lane(struct stage *stage, const struct piece *piece)
{
	const struct source *source = table_find(&stage->sources, &piece->unit);

	return lanes_enter(&stage->lanes, engine_for(stage, &source->unit), &source->unit, piece);
}

static void take_ordered(void *self, const struct piece *piece, const uint8_t *bytes, size_t size)
{
	struct stage *stage = self;

	buffer_append(enter_lane(stage, piece), bytes, size);
	lanes_advance(&stage->lanes, piece);
}

static void refuse_protocol(struct stage *stage, const struct source *source)
{
	char detail[UNIT_NAME_SIZE + 40];

	snprintf(detail, sizeof detail, "trace of protocol %s", unit_protocol_name(&source->unit));
	ledger_add(&stage->ledger,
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
static struct source *place_piece(struct stage *stage, const struct record *record,
				  struct piece *piece, struct error *error)
{
	struct source *source = table_find(&stage->sources, &piece->unit);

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

static int take_trace(struct stage *stage, const struct record *record, struct error *error)
{
	struct piece piece;
	struct source *source = piece_read(record, &piece, error)
					? NULL
					: place_piece(stage, record, &piece, error);
	bool selected;
	bool readable;
	struct buffer *bytes = &stage->bytes;
	size_t before;

	if (!source)
		return -1;
	selected = selection_keeps_cpu(&stage->setting.world.selection,
				       source->unit.cpu >= 0 ? source->unit.cpu : piece.chunk.cpu);
	readable = source->unit.protocol != PROTOCOL_OTHER;
	bytes->size = 0;
	if (selected && readable && !stage->order)
		bytes = enter_lane(stage, &piece);
	before = bytes->size;
	field_bytes(record, "data", bytes);
	if (record_check(record, error))
		return -1;
	source->position += bytes->size - before;
	if (!selected)
		return 0;
	stage->intake.trace_bytes += bytes->size - before;
	if (!readable && !piece.more)
		refuse_protocol(stage, source);
	else if (readable && stage->order)
		order_add(stage->order, &source->unit, &piece, bytes->bytes, bytes->size);
	else if (readable)
		lanes_advance(&stage->lanes, &piece);
	return 0;
}

static int note_unit(struct stage *stage, const struct record *record, struct error *error)
{
	struct unit unit;

	if (unit_read(record, &unit, error))
		return -1;
	if (stage->order && table_find(&stage->sources, &unit.id))
		order_flush(stage->order);
	((struct source *)table_add(&stage->sources, &unit.id, NULL))->unit = unit;
	return 0;
}

static int learn(struct stage *stage, struct record *record, struct error *error)
{
	struct world *world = &stage->setting.world;

	switch (record->type) {
	case RECORD_UNIT:
		return note_unit(stage, record, error);
	case RECORD_MMAP:
	case RECORD_TASK:
	case RECORD_POKE:
	case RECORD_SYMBOL:
		/* What a chunk sees must not depend on how far its thread had come. */
		crew_drain(stage->lanes.crew);
		return space_apply(world->space, record, error);
	case RECORD_SELECT:
		crew_drain(stage->lanes.crew);
		return selection_read(record, &world->selection, error);
	case RECORD_IMAGE:
		return catalog_avoid(&stage->setting.catalog, record, error);
	default:
		stage->intake.aux_records += record->type == RECORD_AUX;
		return 0;
	}
}

static int take_record(void *state, struct record *record, struct error *error)
{
	struct stage *stage = state;

	if (record->type == RECORD_TRACE)
		return take_trace(stage, record, error);
	if (!stage->mode && replay_wants(record)) {
		crew_drain(stage->lanes.crew);
		stage->intake.replayed++;
		return replay_record(&stage->replay, record, stage->stream->out, error);
	}
	if (learn(stage, record, error))
		return -1;
	writer_pass(stage->stream->out, record);
	return 0;
}

static void take_gap(void *state, const struct gap *gap)
{
	struct stage *stage = state;

	if (stage->order)
		order_flush(stage->order);
	if (stage->mode && stage->mode->gap)
		stage->mode->gap(stage->sink.self, gap->reason);
}

static void open_setting(struct setting *setting, const struct record *begin)
{
	struct world *world = &setting->world;
	struct record first = *begin;
	struct error ignored; /* the next record's check reports a bad field */

	setting->images = images_new(&setting->options->images);
	world->space = space_new(setting->images);
	space_apply(world->space, &first, &ignored);
	world->selection = selection_for_stream(&setting->options->selection,
						field_int_or(begin, "recorder_pid", NO_TASK));
	pthread_mutex_init(&world->lock, NULL);
}

static void *open_stage(const void *given, struct stream *stream, const struct record *begin)
{
	const struct decode_options *options = given;
	const struct mode *mode = mode_for(options);
	struct census_options counting = {options->per_thread,
					  options->compat == COMPAT_SIMPLEPERF};
	struct stage *stage = must_calloc(1, sizeof *stage);

	stage->stream = stream;
	stage->sources = TABLE_OF(struct source);
	stage->setting.options = options;
	stage->setting.catalog.out = stream->out;
	image_options_write(stream->out, &options->images);
	open_setting(&stage->setting, begin);
	census_init(&stage->replayed, counting);
	stage->replay = replay_new(stage->setting.images, stage->setting.world.space,
				   &stage->ledger, &stage->replayed);
	stage->mode = mode;
	if (mode)
		stage->sink = mode->open(&stage->setting);
	if (mode && mode->merges_units)
		stage->order = order_new(take_ordered, stage);
	stage->lanes.eager = stage->order;
	stage->lanes.crew = crew_new(mode ? 1 : options->threads, &stage->setting.world, counting,
				     mode ? &stage->sink : NULL);
	return stage;
}

static void write_counts(struct stage *stage)
{
	count_sources counts = {0};

	crew_hand_in(stage->lanes.crew, &counts, &stage->ledger);
	VEC_PUSH(&counts, census_counts(&stage->replayed));
	sum_write(&counts, &stage->setting.catalog);
	VEC_FREE(&counts);
}

static int finish_stage(void *state, struct error *error)
{
	struct stage *stage = state;

	(void)error;
	if (stage->order)
		order_flush(stage->order);
	lanes_finish(&stage->lanes);
	replay_finish(&stage->replay, stage->stream);
	write_counts(stage);
	if (stage->mode && stage->mode->finish)
		stage->mode->finish(stage->sink.self, stage->stream);
	summarise(stage->stream, &stage->ledger, stage->intake);
	return 0;
}

static void close_stage(void *state)
{
	struct stage *stage = state;
	struct setting *setting = &stage->setting;

	order_free(stage->order);
	lanes_finish(&stage->lanes);
	crew_free(stage->lanes.crew);
	if (stage->mode && stage->mode->close)
		stage->mode->close(stage->sink.self);
	buffer_free(&stage->bytes);
	replay_free(&stage->replay);
	census_free(&stage->replayed);
	ledger_free(&stage->ledger);
	table_free(&stage->sources);
	catalog_free(&setting->catalog);
	selection_free(&setting->world.selection);
	pthread_mutex_destroy(&setting->world.lock);
	space_free(setting->world.space);
	images_free(setting->images);
	free(stage);
}

const struct filter decode_stage = {
	.open = open_stage,
	.record = take_record,
	.finish = finish_stage,
	.close = close_stage,
	.gap = take_gap,
};
