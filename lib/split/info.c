#include "split/info.h"

#include <inttypes.h>
#include <unistd.h>

struct needed_binary {
	struct {
		uint32_t path, build_id;
	} key;
	uint32_t file;
};

struct recording_summary {
	struct input *input;
	uint64_t counts[RECORD_END + 1];
	struct names names;
	struct table binaries;
	struct losses losses;
};

/* Anonymous memory and perf's pseudo-files have nothing to fetch. */
static bool names_binary(const char *path)
{
	return path && *path && !text_starts_with(path, "//") && !text_starts_with(path, "[anon") &&
	       strcmp(path, "[stack]") != 0 && strcmp(path, "[heap]") != 0 &&
	       strcmp(path, "[bpf]") != 0;
}

static void note_binary(struct recording_summary *summary, const struct record *record,
			const char *path_key, const char *build_id_key)
{
	const char *path = field_text_or(record, path_key, NULL);
	struct needed_binary binary;

	if (!names_binary(path))
		return;
	binary.key.path = names_intern(&summary->names, path);
	binary.key.build_id = names_intern(&summary->names, field_build_id(record, build_id_key));
	binary.file = record->type == RECORD_MMAP
			      ? names_intern(&summary->names, field_text_or(record, "file", NULL))
			      : 0;
	*(struct needed_binary *)table_add(&summary->binaries, &binary.key, NULL) = binary;
}

static void note_sample(struct recording_summary *summary, const struct record *record)
{
	VALUE_EACH (each, record, "frames") {
		struct record frame = value_object(record, "frames", &each.item);

		note_binary(summary, &frame, "path", "build_id");
	}
	VALUE_EACH (each, record, "branches") {
		struct record branch = value_object(record, "branches", &each.item);

		note_binary(summary, &branch, "path", "build_id");
		note_binary(summary, &branch, "to_path", "to_build_id");
	}
}

static void describe_unit(struct input *input, const struct unit *unit)
{
	static const char *const options[] = {
		[3] = "branch broadcast", [4] = "cycle counts", [6] = "context ids", [7] = "VMIDs",
		[11] = "timestamps",	  [12] = "return stack"};
	struct buffer text = {0};

	buffer_printf(&text, "%" PRIu32 ", %s", unit->id, unit_protocol_name(unit));
	if (*unit->name)
		buffer_printf(&text, ", %s", unit->name);
	if (unit->cpu >= 0)
		buffer_printf(&text, ", CPU %" PRId32, unit->cpu);
	if (unit->trace_id >= 0)
		buffer_printf(&text, ", trace id 0x%" PRIx32, unit->trace_id);
	if (unit->sink)
		buffer_printf(&text, " in sink %" PRIu64, unit->sink);
	for (size_t bit = 0; bit < COUNT_OF(options); bit++)
		if (options[bit] && unit->configr >> bit & 1)
			buffer_printf(&text, ", %s", options[bit]);
	if (unit->clock.mult)
		buffer_append_text(&text, ", on the recording's clock");
	input_describe(input, "unit", "%s", buffer_text(&text));
	buffer_free(&text);
}

static void describe_begin(struct input *input, const struct record *begin)
{
	input_describe(input, "recording", "%s", input->name);
	input_describe(input, "format", "%s", field_text(begin, "format"));
	if (field_find(begin, "arch"))
		input_describe(input, "arch", "%s", field_text(begin, "arch"));
	if (field_find(begin, "recorder_pid"))
		input_describe(input, "recorder pid", "%" PRId32, field_int(begin, "recorder_pid"));
}

static int note(struct recording_summary *summary, const struct record *record, struct error *error)
{
	struct unit unit;
	struct gap gap;

	summary->counts[record->type]++;
	if (record->type == RECORD_BEGIN)
		describe_begin(summary->input, record);
	else if (record->type == RECORD_UNIT && !unit_read(record, &unit, error))
		describe_unit(summary->input, &unit);
	else if (record->type == RECORD_GAP && !gap_read(record, &gap, error))
		losses_add(&summary->losses, &gap);
	else if (record->type == RECORD_SAMPLE)
		note_sample(summary, record);
	else if (record->type == RECORD_ATOMS ||
		 (record->type == RECORD_MMAP && !field_flag(record, "data")))
		note_binary(summary, record, "path", "build_id");
	return record_check(record, error);
}

static void describe_totals(struct recording_summary *summary)
{
	static const char *const labels[] = {
		[RECORD_TASK] = "task events", [RECORD_MMAP] = "maps",
		[RECORD_POKE] = "pokes",       [RECORD_SYMBOL] = "symbols",
		[RECORD_SAMPLE] = "samples",   [RECORD_ATOMS] = "paths"};
	struct input *input = summary->input;

	if (input->chunks)
		input_describe(input, "trace", "%" PRIu64 " bytes in %" PRIu64 " chunk%s",
			       input->trace_bytes, input->chunks, input->chunks == 1 ? "" : "s");
	else if (!summary->counts[RECORD_ATOMS])
		input_describe(input, "trace", "none");
	for (size_t type = 0; type < COUNT_OF(labels); type++)
		if (labels[type] && summary->counts[type])
			input_describe(input, labels[type], "%" PRIu64, summary->counts[type]);
	if (losses_total(&summary->losses)) {
		buffer_append_text(&input->description, "gaps:");
		losses_explain(&summary->losses, &input->description);
		buffer_append_text(&input->description, "\n");
	}
}

static void describe_binaries(struct recording_summary *summary)
{
	TABLE_EACH (struct needed_binary, binary, &summary->binaries) {
		const char *build_id = names_text(&summary->names, binary->key.build_id);
		const char *file = names_text(&summary->names, binary->file);

		input_describe(summary->input, file ? "includes" : "needs", "%s %s",
			       build_id ? build_id : "-",
			       names_text(&summary->names, binary->key.path));
	}
}

int info_write(struct input *input, int records, struct writer *out, struct error *error)
{
	struct recording_summary summary = {.input = input,
					    .binaries = TABLE_OF(struct needed_binary)};
	struct buffer from_container = input->description;
	struct reader *reader = reader_new(records, input->name, false);
	struct record record;
	int result = lseek(records, 0, SEEK_SET) ? error_errno(error, "a temporary file") : 0;

	input->description = (struct buffer){0};
	while (!result && (result = reader_next(reader, &record, error)) > 0) {
		result = note(&summary, &record, error);
		if (record.type == RECORD_BEGIN)
			buffer_append_text(&input->description, buffer_text(&from_container));
	}
	if (!result) {
		describe_totals(&summary);
		describe_binaries(&summary);
		writer_raw(out, buffer_text(&input->description), input->description.size);
	}
	reader_free(reader);
	buffer_free(&from_container);
	names_free(&summary.names);
	table_free(&summary.binaries);
	losses_free(&summary.losses);
	return result;
}
