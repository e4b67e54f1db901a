#include "record/gap.h"

#include "base/number.h"

static const struct {
	const char *name, *cause, *advice;
} reasons[GAP_REASONS] = {
	[GAP_MISSING_AUX] = {"missing_aux", "AUX bytes missing from the recording",
			     "record with a larger AUX buffer, or trace less"},
	[GAP_TRUNCATED] = {"truncated", "trace truncated while recording",
			   "record with a larger AUX buffer, or trace less"},
	[GAP_LOST_RECORDS] = {"lost_records", "records lost while recording",
			      "record with a larger buffer (-m)"},
	[GAP_DAMAGED] = {"damaged", "recording damaged or unfinished", "copy or record it again"},
	[GAP_UNKNOWN_ID] = {"unknown_id",
			    "trace from a source that the recording does not describe",
			    "compare the trace ids with 'perf-split --info'"},
	[GAP_UNSUPPORTED] = {"unsupported", "trace of an unsupported kind",
			     "see etm-decode(1) for what each engine reads"},
	[GAP_NO_SYNC] = {"no_sync", "no synchronisation point before these bytes",
			 "usual where a buffer wrapped; a larger AUX buffer loses less"},
	[GAP_OVERFLOW] = {"overflow", "the trace unit overflowed",
			  "trace less: use an address filter, or turn off cycle counts"},
	[GAP_BARRIER] = {"barrier", "the sink overwrote trace",
			 "record with a larger AUX buffer, or trace less"},
	[GAP_BAD_PACKET] = {"bad_packet", "bad packet in the trace",
			    "look at it with 'etm-decode --emit packets'"},
	[GAP_NO_CONTEXT] = {"no_context", "no context ids to tell which thread ran",
			    "record with -e cs_etm/contextid/ on a kernel with "
			    "CONFIG_PID_IN_CONTEXTIDR and outside any pid namespace (container), "
			    "or with --per-thread"},
	[GAP_UNMAPPED] = {"unmapped", "code at an address that no map holds",
			  "usual for generated code; otherwise the recording lacks a map"},
	[GAP_AMBIGUOUS] = {"ambiguous",
			   "ambiguous code: its map changed while the chunk was recorded",
			   "record with timestamps on perf's clock (-e cs_etm/timestamp/ -T)"},
	[GAP_NO_IMAGE] = {"no_image", "binary not found",
			  "give etm-decode --symfs DIR, or --vmlinux FILE for the kernel"},
	[GAP_WRONG_BUILD_ID] = {"wrong_build_id", "build id differs from the recording's",
				"find the build that ran, or give --allow-mismatched-build-id"},
	[GAP_MISMATCH] = {"mismatch", "trace and binary disagree",
			  "check that the suspect file is what ran"},
	[GAP_UNDECIDED] = {"undecided",
			   "the trace does not tell how the kernel had patched its code",
			   "usual in small amounts; see etm-kernel(7)"},
	[GAP_UNKNOWN_PATH] = {"unknown_path",
			      "instructions ran on a path that the trace leaves out",
			      "turn off Q elements in the trace unit"},
	[GAP_NO_ADDRESS] = {"no_address", "branches with no address to start from",
			    "usual after other gaps when the return stack is on"},
	[GAP_COLLISION] = {"collision",
			   "SPE dropped samples that were due while it followed another",
			   "record with a longer period (-c)"},
	[GAP_OTHER] = {"other", "trace lost for a reason that this release does not know",
		       "use a newer etm-tools"},
};

const char *gap_name(enum gap_reason reason)
{
	return reasons[reason].name;
}

const char *gap_cause(enum gap_reason reason)
{
	return reasons[reason].cause;
}

const char *gap_advice(enum gap_reason reason)
{
	return reasons[reason].advice;
}

int gap_read(const struct record *record, struct gap *gap, struct error *error)
{
	const char *name = field_text(record, "reason");

	*gap = (struct gap){
		.count = field_number_or(record, "count", 1),
		.bytes = field_number_or(record, "bytes", 0),
		.has_unit = field_find(record, "unit") != NULL,
		.has_chunk = field_find(record, "chunk") != NULL,
		.has_position = field_find(record, "position") != NULL,
		.has_addr = field_find(record, "addr") != NULL,
		.unit = field_number_or(record, "unit", 0),
		.chunk = field_number_or(record, "chunk", 0),
		.position = field_number_or(record, "position", 0),
		.addr = field_address_or(record, "addr", 0),
		.path = field_text_or(record, "path", NULL),
		.build_id = field_build_id(record, "build_id"),
		.detail = field_text_or(record, "detail", NULL),
	};
	while (gap->reason < GAP_OTHER && strcmp(name, gap_name(gap->reason)) != 0)
		gap->reason++;
	return record_check(record, error);
}

void gap_write(struct writer *writer, const struct gap *gap)
{
	writer_begin(writer, "gap");
	write_text(writer, "reason", gap_name(gap->reason));
	write_number(writer, "count", max_u64(gap->count, 1));
	write_nonzero(writer, "bytes", gap->bytes);
	if (gap->has_unit)
		write_number(writer, "unit", gap->unit);
	if (gap->has_chunk)
		write_number(writer, "chunk", gap->chunk);
	if (gap->has_position)
		write_number(writer, "position", gap->position);
	if (gap->has_addr)
		write_address(writer, "addr", gap->addr);
	write_text(writer, "path", gap->path);
	write_text(writer, "build_id", gap->build_id);
	write_text(writer, "detail", gap->detail);
	writer_end(writer);
}
