#include "perf/perf.h"

#include "base/number.h"
#include "perf/chunks.h"
#include "perf/describe.h"
#include "perf/sample.h"
#include "perf/symbols.h"

#include <inttypes.h>

struct sampler {
	const struct perf_index *index;
	struct input *input;
	bool simpleperf, order_is_time;
	uint64_t order, written, of_guests;
};

static bool recognise(const struct input *input)
{
	char *member = input_member(input, "data");
	bool found = member != NULL;

	free(member);
	if (input->directory)
		return found;
	return perf_header_recognise(&(struct extent){input->fd, input->name, 0, input->size});
}

static int32_t recorder_pid(const struct perf_index *index)
{
	const char *text = perf_feature_meta(&index->features, "recording_process");
	uint64_t pid;

	if (text && text_to_decimal(text, strlen(text), &pid) && pid <= INT32_MAX)
		return (int32_t)pid;
	return perf_sideband_find_perf(&index->sideband);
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

static int write_sample(void *context, struct perf_record *record, struct error *error)
{
	struct sampler *sampler = context;
	const struct selection *selection = &sampler->input->selection;
	struct perf_origin *origin;
	struct perf_sample sample;

	sampler->order++;
	progress_add(&sampler->input->progress,
		     record->place.offset -
			     min_u64(record->place.offset, sampler->input->progress.done));
	if (record->type != PERF_SAMPLE)
		return 0;
	if (perf_sample_read(&sample, &sampler->index->events, record, error))
		return -1;
	origin = &sample.origin;
	if (sampler->order_is_time)
		origin->time = sampler->order;
	if (!selection_keeps_task(selection, origin->pid, origin->tid) ||
	    !selection_keeps_cpu(selection, origin->cpu) ||
	    !selection_keeps_time(selection, origin->time,
				  origin->time ? origin->time : UINT64_MAX))
		return 0;
	if (perf_sample_is_guest(&sample)) {
		sampler->of_guests++;
	} else {
		perf_sample_write(sampler->input->out, &sample, sampler->simpleperf);
		sampler->written++;
	}
	return 0;
}

static void remark_on_events(const struct sampler *sampler)
{
	bool filtered = false, not_unwound = false, no_cpus = false;
	const char *name = sampler->input->name;

	VEC_EACH (event, &sampler->index->events.list) {
		filtered |= perf_sample_filters_branches(event);
		not_unwound |= event->sample_type & PERF_STACK_USER && !sampler->simpleperf;
		no_cpus |= !(event->sample_type & PERF_CPU);
	}
	if (filtered)
		remark("%s: its branch stacks leave out some branches, so they are not used; "
		       "record "
		       "with -b",
		       name);
	if (not_unwound)
		remark("%s: copies of user stacks are not unwound; record with --call-graph fp",
		       name);
	if (no_cpus && sampler->input->selection.cpus.given)
		remark("%s: --cpu drops samples that do not name their CPU; record with "
		       "--sample-cpu",
		       name);
}

/* A second pass, so that memory does not follow the samples. */
static int write_samples(struct sampler *sampler, struct error *error)
{
	struct input *input = sampler->input;

	VEC_EACH (indexed, &sampler->index->runs) {
		struct perf_run run = *indexed;

		progress_start(&input->progress, run.bytes.offset + run.bytes.size);
		if (perf_scan(&run, write_sample, sampler, error))
			return -1;
		progress_stop(&input->progress);
	}
	input_total(input, "samples", sampler->written);
	remark_on_events(sampler);
	perf_report_gap(input, (struct gap){GAP_UNSUPPORTED, .count = sampler->of_guests},
			"samples of virtual machines are left out");
	return 0;
}

static void report_ending(const struct perf_index *index, struct input *input)
{
	perf_report_gap(
		input,
		(struct gap){GAP_DAMAGED, .count = index->header.layout == PERF_LAYOUT_UNFINISHED},
		"unfinished, as when the recorder is killed: reading what is there, which "
		"lacks build ids");
	VEC_EACH (run, &index->runs) {
		uint64_t left = run->bytes.offset + run->bytes.size - run->end;

		perf_report_gap(input, (struct gap){GAP_DAMAGED, .count = run->cut, .bytes = left},
				"byte %" PRIu64
				": the records are cut short or damaged from here on",
				run->end);
		if (run->text_follows)
			remark("%s: byte %" PRIu64 ": ignoring the text after the last record",
			       input->name, run->end);
	}
	perf_report_gap(input, (struct gap){GAP_LOST_RECORDS, .count = index->lost_records},
			"the kernel lost records, so maps, tasks or trace may be missing");
	perf_report_gap(input, (struct gap){GAP_LOST_RECORDS, .count = index->lost_samples},
			"the kernel lost samples");
}

static bool holds_nothing(const struct perf_index *index)
{
	return !index->samples && !index->aux.rings.stored_bytes && !index->announced_bytes &&
	       !index->features.sections[PERF_FEATURE_BRANCH_LIST].bytes.size;
}

static void write_sideband(struct perf_index *index, struct input *input, bool order_is_time)
{
	const char *arch = perf_feature_text(&index->features, PERF_FEATURE_ARCH);
	const struct perf_machine machine = {.kcore = index->kcore,
					     .narrow = arch && !strstr(arch, "64") &&
						       strcmp(arch, "armv8l") != 0,
					     .order_is_time = order_is_time};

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
	struct sampler sampler = {.index = index,
				  .input = input,
				  .simpleperf = perf_features_are_simpleperf(&index->features) ||
						index->header.rebuilt,
				  .order_is_time = date_by_order(index, input)};

	input_begin(input, sampler.simpleperf ? "simpleperf" : "perf",
		    perf_feature_text(&index->features, PERF_FEATURE_ARCH), recorder_pid(index));
	if (input->selection.time.given && !perf_events_have_times(&index->events))
		return error_set(error,
				 "%s: --time cannot apply, as the recording has no times: "
				 "record with -T",
				 input->name);
	if (input->info)
		perf_describe(index, input);
	write_sideband(index, input, sampler.order_is_time);
	if (perf_chunks_write(&index->aux, input, error) ||
	    (index->samples && !input->info && write_samples(&sampler, error)))
		return -1;
	report_ending(index, input);
	if (holds_nothing(index))
		remark("%s: no trace in the recording, and no samples: see etm-recording(7) for "
		       "how "
		       "to record",
		       input->name);
	return 0;
}

static int split(struct input *input, struct error *error)
{
	struct perf_index *index = must_malloc(sizeof *index);
	int result = perf_index_read(index, input, error) ? -1 : write_records(index, input, error);

	perf_index_free(index);
	free(index);
	return result;
}

const struct container perf_container = {recognise, split};
