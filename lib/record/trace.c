#include "record/trace.h"

#include "record/unit.h"

static const char *const formats[] = {"framed", "port", "raw"};

struct chunk chunk_default(uint64_t number)
{
	return (struct chunk){.number = number,
			      .cpu = -1,
			      .tid = -1,
			      .session = -1,

			      .time = UINT64_MAX};
}

int piece_read(const struct record *record, struct piece *piece, struct error *error)
{
	*piece = (struct piece){
		.chunk = {.number = field_number(record, "chunk"),
			  .cpu = field_int_or(record, "cpu", -1),
			  .tid = field_int_or(record, "tid", -1),
			  .session = field_int_or(record, "session", -1),
			  .start_time = field_time_or(record, "start_time", 0),
			  .time = field_time_or(record, "time", UINT64_MAX),
			  .next_start_time = field_time_or(record, "next_start_time", 0)},
		.format = AUX_RAW,
		.sink = field_number_or(record, "sink", 0),
		.position = field_number_or(record, "position", 0),
		.more = field_flag(record, "more"),
		.barrier = field_flag(record, "barrier"),
	};
	if (record->type == RECORD_AUX)
		piece->format = field_choice(record, "format", formats, COUNT_OF(formats), -1);
	else if (piece->chunk.tid < 0)
		piece->chunk.tid = field_int_or(record, "cpu_tid", -1);
	if (piece->format == AUX_RAW) {
		uint64_t unit = field_number(record, "unit");

		if (unit >= UNIT_LIMIT)
			record_reject(record, "unit", "a number below the limit of 65536 units");
		piece->unit = (uint32_t)unit;
	}
	if (piece->chunk.start_time > piece->chunk.time)
		record_reject(record, "start_time", "a time no later than \"time\"");
	return record_check(record, error);
}

void piece_read_cpu_tids(const struct record *record, struct table *cpu_tids)
{
	VALUE_EACH (each, record, "cpu_tids") {
		const struct record pair = value_object(record, "cpu_tids", &each.item);
		const int32_t cpu = field_int(&pair, "cpu");

		((struct cpu_tid *)table_add(cpu_tids, &cpu, NULL))->tid = field_int(&pair, "tid");
	}
}

static void write_cpu_tids(struct writer *writer, const struct piece *piece)
{
	write_array(writer, "cpu_tids");
	for (size_t i = 0; i < piece->cpu_tid_count; i++) {
		write_object(writer, NULL);
		write_int(writer, "cpu", piece->cpu_tids[i].cpu);
		write_int(writer, "tid", piece->cpu_tids[i].tid);
		write_object_end(writer);
	}
	write_array_end(writer);
}

static void write_shared(struct writer *writer, const struct piece *piece)
{
	write_known(writer, "cpu", piece->chunk.cpu);
	write_known(writer, "tid", piece->chunk.tid);
	write_known(writer, "session", piece->chunk.session);
	write_nonzero_time(writer, "start_time", piece->chunk.start_time);
	if (piece->chunk.time != UINT64_MAX)
		write_time(writer, "time", piece->chunk.time);
	write_nonzero_time(writer, "next_start_time", piece->chunk.next_start_time);
	write_number(writer, "position", piece->position);
	write_flag(writer, "more", piece->more);
}

void piece_begin_aux(struct writer *writer, const struct piece *piece)
{
	writer_begin(writer, "aux");
	write_number(writer, "chunk", piece->chunk.number);
	write_text(writer, "format", formats[piece->format]);
	if (piece->format == AUX_RAW)
		write_number(writer, "unit", piece->unit);
	else if (piece->sink)
		write_number(writer, "sink", piece->sink);
	if (piece->cpu_tid_count)
		write_cpu_tids(writer, piece);
	write_shared(writer, piece);
}

void piece_begin_trace(struct writer *writer, const struct piece *piece)
{
	writer_begin(writer, "trace");
	write_number(writer, "chunk", piece->chunk.number);
	write_number(writer, "unit", piece->unit);
	if (piece->cpu_tid)
		write_int(writer, "cpu_tid", piece->cpu_tid);
	write_shared(writer, piece);
	write_flag(writer, "barrier", piece->barrier);
}
