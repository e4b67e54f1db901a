#include "split/perf/perf.h"

#include "base/number.h"
#include "split/branch_list.h"
#include "split/input/decompress.h"
#include "split/perf/chunks.h"
#include "split/perf/describe.h"
#include "split/perf/gaps.h"
#include "split/perf/sample_pass.h"
#include "split/perf/symbols.h"

#include <inttypes.h>

static bool recognise(const struct input *input)
{
	char *member = input_member(input, "data");
	bool found = member != NULL;

	free(member);
	if (input->directory)
		return found;
	return decompress_recognise(input, perf_header_has_magic) ||
	       perf_header_recognise(&(struct file_extent){input->fd, input->name, 0, input->size});
}

static int32_t recorder_pid(const struct perf_index *index)
{
	const char *text = perf_feature_meta(&index->features, "recording_process");
	uint64_t pid;

	if (text && text_to_decimal(text, strlen(text), &pid) && pid <= INT32_MAX)
		return (int32_t)pid;
	return perf_sideband_find_perf(&index->sideband);
}

/* `perf inject` writes its own machine into a pipe, but only Arm's can have had trace units. */
static const char *traced_arch(const struct perf_index *index)
{
	const char *arch = perf_feature_text(&index->features, PERF_FEATURE_ARCH);

	if (!arch || !index->aux.units.count || text_starts_with(arch, "arm") ||
	    text_starts_with(arch, "aarch"))
		return arch;
	return index->aux.units.items[0].arch_version == 7 ? "armv7l" : "aarch64";
}

/* Without times a later map would hide an earlier one from all the trace. Where that matters, a
 * record's number in the file stands in for its time. That orders chunks against maps only if they
 * went through one ring; otherwise the chunks keep no time, and such code is ambiguous. */
static bool date_by_order(struct perf_index *index, const struct input *input)
{
	struct perf_rings *rings = &index->aux.rings;

	if (perf_events_have_times(&index->events) ||
	    !perf_sideband_replaces_code(&index->sideband, perf_rings_first_order(rings)))
		return false;
	remark("%s: code was replaced, and the recording has no times: record numbers stand in for "
	       "them; record with -T",
	       input->name);
	if (perf_rings_are_ordered(rings))
		VEC_EACH (mark, &rings->marks)
			mark->origin.time = mark->order == UINT64_MAX ? 0 : mark->order;
	return true;
}

/* A branch list stands for the trace that it was made from, so the two would count it twice. */
static int write_trace(struct perf_index *index, struct input *input, struct error *error)
{
	const struct perf_section *list = &index->features.sections[PERF_FEATURE_BRANCH_LIST];

	if (!list->bytes.size)
		return perf_chunks_write(&index->aux, input, error);
	if (index->aux.rings.stored_bytes)
		remark("%s: holds both a branch list and trace: only the list is read",
		       input->name);
	if (branchlist_split(input, list->bytes.bytes, list->bytes.size, error))
		return perf_fail_at(&list->place, error);
	return 0;
}

static void report_ending(const struct perf_run *run, struct input *input)
{
	struct gap gap = {GAP_DAMAGED, .count = 1,
			  .bytes = run->bytes.offset + run->bytes.size - run->end};

	if (run->layout == PERF_LAYOUT_UNFINISHED)
		perf_gap_with_remark(
			input, gap,
			"unfinished, as when the recorder is killed: read up to byte %" PRIu64
			", with no list of build ids",
			run->end);
	else if (run->cut)
		perf_gap_with_remark(input, gap,
				     "the records are cut short: read up to byte %" PRIu64,
				     run->end);
	else if (run->text_follows)
		remark("%s: byte %" PRIu64 ": ignoring the text after the last record", input->name,
		       run->end);
}

static void report_losses(const struct perf_index *index, struct input *input)
{
	VEC_EACH (run, &index->runs)
		report_ending(run, input);
	perf_gap(input, (struct gap){GAP_LOST_RECORDS, .count = index->lost_records,
				     .detail = "maps, tasks or trace may be missing"});
	perf_gap_with_remark(
		input,
		(struct gap){GAP_LOST_RECORDS, .count = index->lost_samples, .detail = "samples"},
		"the kernel lost %" PRIu64 " of the samples", index->lost_samples);
}

static bool holds_nothing(const struct perf_index *index)
{
	return !index->samples && !index->aux.rings.stored_bytes && !index->announced_bytes &&
	       !index->features.sections[PERF_FEATURE_BRANCH_LIST].bytes.size;
}

static void write_sideband(struct perf_index *index, struct input *input)
{
	const char *arch = traced_arch(index);
	const struct perf_machine machine = {.kcore = index->kcore,
					     .narrow = arch && !strstr(arch, "64") &&
						       strcmp(arch, "armv8l") != 0,
					     .order_is_time = index->order_is_time};

	VEC_EACH (unit, &index->aux.units)
		unit_write(input->out, unit);
	perf_sideband_write(&index->sideband, &machine, input);
	perf_symbols_write_files(input->out, &index->binaries);
	/* kallsyms has some 200,000 names, which every later stage would have to read. */
	if (index->kernel_sampled ||
	    (index->aux.described && perf_events_trace_kernel(&index->events)))
		perf_symbols_write_kallsyms(input->out, &index->binaries);
}

static int write_records(struct perf_index *index, struct input *input, struct error *error)
{
	input_begin(input, index->simpleperf ? "simpleperf" : "perf", traced_arch(index),
		    recorder_pid(index));
	if (input->selection.time.given && !perf_events_have_times(&index->events))
		return error_set(error,
				 "%s: --time cannot apply, as the recording has no times: "
				 "record with -T",
				 input->name);
	if (input->info)
		perf_describe(index, input);
	index->order_is_time = date_by_order(index, input);
	write_sideband(index, input);
	if (write_trace(index, input, error) ||
	    (index->samples && !input->info && perf_samples_write(index, input, error)))
		return -1;
	report_losses(index, input);
	if (holds_nothing(index))
		remark("%s: no trace in the recording, and no samples", input->name);
	return 0;
}

static int split(struct input *input, struct error *error)
{
	struct perf_index *index;
	int result;

	if (decompress_input(input, error))
		return -1;
	index = must_malloc(sizeof *index);
	result = perf_index_read(index, input, error) ? -1 : write_records(index, input, error);
	perf_index_free(index);
	free(index);
	return result;
}

const struct container perf_container = {recognise, split};
