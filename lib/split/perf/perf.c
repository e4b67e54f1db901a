#include "split/perf/perf.h"

#include "split/branch_list.h"
#include "split/input/decompress.h"
#include "split/perf/describe.h"
#include "split/perf/output.h"
#include "split/perf/sample.h"

static bool recognise(const struct input *input)
{
	char *member = input_member(input, "data");
	bool found = member != NULL;

	free(member);
	if (input->directory)
		return found;
	return decompress_recognise(input, perf_header_has_magic) ||
	       perf_header_recognise(
		       &(struct file_extent){input->fd, input->name, 0, input->size, NULL});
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
static int write_branch_list(const struct perf_index *index, struct input *input,
			     struct error *error)
{
	const struct perf_section *list = &index->features.sections[PERF_FEATURE_BRANCH_LIST];

	if (index->aux.rings.stored_bytes)
		remark("%s: holds both a branch list and trace: only the list is read",
		       input->name);
	if (branchlist_split(input, list->bytes.bytes, list->bytes.size, error))
		return perf_fail_at(&list->place, error);
	return 0;
}

/* Samples are not indexed but read again, so that memory does not follow their number. */
static int read_again(const struct perf_index *index, perf_visit *visit, void *context,
		      struct error *error)
{
	VEC_EACH (indexed, &index->runs) {
		struct perf_run run = *indexed;

		if (perf_scan(&run, visit, context, error))
			return -1;
	}
	return 0;
}

/* Windows need the samples in order of time, which the rounds of a single run give piece by piece.
 */
static int order_sample(void *context, struct perf_record *record, struct error *error)
{
	struct perf_output *output = context;
	struct perf_index *index = output->index;
	const struct perf_record whole = *record;
	struct perf_sample sample;

	if (record->type == PERF_FINISHED_ROUND && index->runs.count == 1)
		return perf_output_until(output, perf_rounds_finish(&index->rounds), error);
	if (record->type != PERF_SAMPLE)
		return 0;
	if (perf_sample_read(&sample, &index->events, record, error))
		return -1;
	perf_rounds_note(&index->rounds, sample.origin.time);
	perf_sample_queue_add(&output->samples, &whole, sample.origin.time);
	return 0;
}

static int write_trace_and_samples(struct perf_output *output, struct error *error)
{
	struct perf_index *index = output->index;
	struct input *input = output->input;
	const bool has_samples = index->samples && !input->info;
	const bool in_order = input->every && perf_events_have_times(&index->events);

	if (!index->features.sections[PERF_FEATURE_BRANCH_LIST].bytes.size)
		perf_chunks_date(&output->chunker, UINT64_MAX);
	else if (write_branch_list(index, input, error))
		return -1;
	index->rounds = (struct perf_rounds){0};
	if (has_samples && in_order && read_again(index, order_sample, output, error))
		return -1;
	progress_start(&input->progress, index->aux.rings.stored_bytes);
	if (perf_output_until(output, UINT64_MAX, error))
		return -1;
	progress_stop(&input->progress);
	return has_samples && !in_order
		       ? read_again(index, perf_sampler_visit, &output->sampler, error)
		       : 0;
}

static int write_records(struct perf_index *index, struct input *input, struct error *error)
{
	struct perf_output output = perf_output_new(index, input);
	int result = perf_output_begin(&output, error);

	if (!result) {
		if (input->info)
			perf_describe(index, input);
		index->order_is_time = date_by_order(index, input);
		perf_output_sideband(&output, UINT64_MAX);
		result = write_trace_and_samples(&output, error);
	}
	if (!result)
		perf_output_finish(&output);
	perf_output_free(&output);
	return result;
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
