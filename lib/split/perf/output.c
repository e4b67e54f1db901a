#include "split/perf/output.h"

#include "split/perf/gaps.h"
#include "split/perf/symbols.h"

#include <inttypes.h>

struct perf_output perf_output_new(struct perf_index *index, struct input *input)
{
	struct perf_sums *sums = perf_sums_new(input->out, input->sum_samples);

	return (struct perf_output){index, input,
				    .chunker = perf_chunker_new(&index->aux, input, sums),
				    .sampler = {.index = index, .input = input, .sums = sums}};
}

void perf_output_free(struct perf_output *output)
{
	perf_sampler_free(&output->sampler);
	perf_chunker_free(&output->chunker);
	perf_sample_queue_free(&output->samples);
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

	if (perf_aux_kind(&index->aux) == &perf_arm_spe)
		return "aarch64";
	if (!arch || !index->aux.units.count || text_starts_with(arch, "arm") ||
	    text_starts_with(arch, "aarch"))
		return arch;
	return index->aux.units.items[0].arch_version == 7 ? "armv7l" : "aarch64";
}

int perf_output_begin(struct perf_output *output, struct error *error)
{
	const struct perf_index *index = output->index;
	const char *arch = traced_arch(index);
	struct input *input = output->input;

	output->sampler.arch = user_arch_named(arch);
	input->release = perf_feature_text(&index->features, PERF_FEATURE_RELEASE);
	input_begin(input, index->simpleperf ? "simpleperf" : "perf", arch, recorder_pid(index));
	output->machine = (struct perf_machine){.kcore = index->kcore,
						.narrow = arch && !strstr(arch, "64") &&
							  strcmp(arch, "armv8l") != 0};
	if (input->selection.time.given && !perf_events_have_times(&index->events))
		return error_set(error,
				 "%s: --time cannot apply, as the recording has no times: "
				 "record with -T",
				 input->name);
	return 0;
}

void perf_output_sideband(struct perf_output *output, uint64_t until)
{
	struct perf_index *index = output->index;
	struct input *input = output->input;

	output->machine.order_is_time = index->order_is_time;
	perf_aux_write_units(&index->aux, input->out, until == UINT64_MAX);
	perf_sums_forget_changes(output->sampler.sums);
	perf_sideband_write(&index->sideband, &output->machine, until, input, output->sampler.sums);
	if (until != UINT64_MAX)
		return;
	perf_symbols_write_files(input->out, &index->binaries);
	/* kallsyms has some 200,000 names, which every later stage would have to read. */
	if (index->kernel_sampled ||
	    (index->aux.described && perf_events_trace_kernel(&index->events)))
		perf_symbols_write_kallsyms(input->out, &index->binaries);
}

/* Those since the last report. */
static void report_lost_records(struct perf_index *index, struct input *input)
{
	perf_gap(input, (struct gap){GAP_LOST_RECORDS, .count = index->lost_records,
				     .detail = "maps, tasks or trace may be missing"});
	perf_gap_with_remark(
		input,
		(struct gap){GAP_LOST_RECORDS, .count = index->lost_samples, .detail = "samples"},
		"the kernel lost %" PRIu64 " of the samples", index->lost_samples);
	index->lost_records = index->lost_samples = 0;
}

/* Moves on to the window that holds the time. What was lost belongs to the one that ends. */
static void pass_time(struct perf_output *output, uint64_t time)
{
	struct input *input = output->input;

	if (!input->every || !perf_events_have_times(&output->index->events) ||
	    time <= (input->has_window ? input->window.time : 0))
		return;
	if (input->has_window) {
		perf_sums_flush(output->sampler.sums);
		perf_chunks_report(&output->chunker);
		report_lost_records(output->index, input);
	}
	input_window(input, time);
}

static int write_due(struct perf_output *output, uint64_t until, struct error *error)
{
	struct perf_record sample;

	if (perf_chunks_write(&output->chunker, until, error))
		return -1;
	while (perf_sample_queue_take(&output->samples, until, &sample))
		if (perf_sampler_visit(&output->sampler, &sample, error))
			return -1;
	return 0;
}

int perf_output_until(struct perf_output *output, uint64_t until, struct error *error)
{
	const struct input *input = output->input;

	while (input->every) {
		const uint64_t next = min_u64(perf_chunks_time(&output->chunker),
					      perf_sample_queue_time(&output->samples));

		if (next > until || next == UINT64_MAX)
			break;
		pass_time(output, next);
		if (write_due(output, input->has_window ? min_u64(until, input->window.time) : next,
			      error))
			return -1;
	}
	if (write_due(output, until, error))
		return -1;
	if (input->has_window && until != UINT64_MAX)
		pass_time(output, until + 1);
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

static bool holds_nothing(const struct perf_index *index)
{
	return !index->samples && !index->aux.rings.stored_bytes && !index->announced_bytes &&
	       !index->features.sections[PERF_FEATURE_BRANCH_LIST].bytes.size;
}

void perf_output_finish(struct perf_output *output)
{
	struct perf_index *index = output->index;
	struct input *input = output->input;

	perf_sums_flush(output->sampler.sums);
	perf_chunks_finish(&output->chunker);
	if (index->samples && !input->info)
		perf_sampler_report(&output->sampler);
	VEC_EACH (run, &index->runs)
		report_ending(run, input);
	report_lost_records(index, input);
	if (holds_nothing(index))
		remark("%s: no trace in the recording, and no samples", input->name);
}
