#include "split/perfetto/samples.h"

#include "record/source_lines.h"

#include <inttypes.h>

static const struct {
	const char *name;
	const char *loss; /* NULL if no sample is lost by it */
	enum gap_reason reason;
} totals[SAMPLE_TOTALS] = {
	[TOTAL_SAMPLES] = {"samples", NULL, 0},
	[TOTAL_INVALID_CALLSTACK_IDS] = {"invalid_callstack_ids",
					 "samples with an unknown call stack id", GAP_DAMAGED},
	[TOTAL_INVALID_FRAME_IDS] = {"invalid_frame_ids", "samples with an unknown frame id",
				     GAP_DAMAGED},
	[TOTAL_INVALID_MAPPING_IDS] = {"invalid_mapping_ids", "samples with an unknown mapping id",
				       GAP_DAMAGED},
	[TOTAL_INVALID_BUILD_IDS] = {"invalid_build_ids",
				     "samples with an unknown id for a build id", GAP_DAMAGED},
	[TOTAL_INVALID_NAME_IDS] = {"invalid_name_ids", "samples with an unknown function name id",
				    GAP_DAMAGED},
	[TOTAL_INVALID_SOURCE_IDS] = {"invalid_source_ids",
				      "samples with an unknown source path id", GAP_DAMAGED},
	[TOTAL_INVALID_PATH_IDS] = {"invalid_path_ids", NULL, 0},
	[TOTAL_INVALID_CONTEXT_IDS] = {"invalid_context_ids",
				       "samples with an unknown task, CPU or counter id",
				       GAP_DAMAGED},
	[TOTAL_INVALID_HEAP_TOTALS] = {"invalid_heap_totals", "heap samples whose totals fell",
				       GAP_DAMAGED},
	[TOTAL_EMPTY_CALLSTACKS] = {"empty_callstacks", "samples with an empty call stack",
				    GAP_DAMAGED},
	[TOTAL_PACKET_DROPS] = {"packet_drops", "places where packets of a profile were dropped",
				GAP_LOST_RECORDS},
	[TOTAL_SKIPPED_PACKETS] = {"skipped_packets", "packets of samples that needed dropped ones",
				   GAP_LOST_RECORDS},
	[TOTAL_INCOMPLETE_HEAP_DUMPS] = {"incomplete_heap_dumps", "incomplete heap dumps",
					 GAP_LOST_RECORDS},
	[TOTAL_LOST_RECORDS] = {"lost_records", "records that the kernel lost", GAP_LOST_RECORDS},
	[TOTAL_SKIPPED_SAMPLES] = {"skipped_samples", "samples that the profiler skipped",
				   GAP_LOST_RECORDS},
	[TOTAL_UNWIND_ERRORS] = {"unwind_errors", NULL, 0},
};

void samples_init(struct samples *samples, struct input *input)
{
	*samples = (struct samples){.input = input, .scratch = writer_new(-1)};
	first_pass_init(&samples->first_pass);
}

void samples_free(struct samples *samples)
{
	first_pass_free(&samples->first_pass);
	VEC_FREE(&samples->stack);
	names_free(&samples->frames);
	writer_free(samples->scratch);
}

/* Appended symbols give only what the frame lacks. */
static void write_source(struct writer *out, const struct frame_facts *facts)
{
	const struct source_lines *lines = &facts->symbolised;
	struct source_line outer = facts->own;

	if (lines->count && !outer.file) {
		outer.file = lines->items[lines->count - 1].file;
		outer.line = lines->items[lines->count - 1].line;
	}
	if (lines->count && !outer.function)
		outer.function = lines->items[lines->count - 1].function;
	lines_frame_write(out, outer.function, outer.file, outer.line, 0);
	if (lines->count < 2)
		return;
	write_array(out, "inlined");
	/* Past the limit the frame will be refused, so there is no use in going on. */
	for (size_t i = 0; i + 1 < lines->count && out->at - out->start <= PERFETTO_STACK_LIMIT;
	     i++) {
		write_object(out, NULL);
		lines_frame_write(out, lines->items[i].function, lines->items[i].file,
				  lines->items[i].line, 0);
		write_object_end(out);
	}
	write_array_end(out);
}

struct sampled_frame samples_frame(struct samples *samples, const struct frame_facts *facts)
{
	struct writer *out = samples->scratch;

	out->at = out->start;
	out->first = true;
	write_text(out, "path", facts->path);
	write_address(out, "offset", facts->offset);
	write_text(out, "build_id", facts->build_id);
	if (facts->has_vaddr)
		write_address(out, "vaddr", facts->vaddr);
	write_flag(out, "kernel", facts->kernel);
	write_source(out, facts);
	return (struct sampled_frame){
		facts->addr,
		names_intern_span(&samples->frames, out->start, (size_t)(out->at - out->start)),
		facts->kernel};
}

static int check_size(const struct samples *samples, const sampled_stack *stack,
		      struct error *error)
{
	size_t size = 0;

	if (stack->count > PERFETTO_DEPTH_LIMIT)
		return error_set(error, "a call stack is deeper than the limit of %d frames",
				 PERFETTO_DEPTH_LIMIT);
	VEC_EACH (frame, stack) {
		size += strlen(names_text(&samples->frames, frame->json));
		if (size > PERFETTO_STACK_LIMIT)
			return error_set(error, "a call stack's names pass the limit of %d bytes",
					 PERFETTO_STACK_LIMIT);
	}
	return 0;
}

static bool is_selected(const struct selection *selection, const struct sample_facts *facts)
{
	return selection_keeps_task(selection, facts->pid, facts->tid) &&
	       selection_keeps_cpu(selection, facts->cpu) &&
	       (facts->time == UNKNOWN_TIME
			? !selection->time.given
			: selection_keeps_time(selection, facts->time, facts->time));
}

static void write_id(struct writer *out, const char *key, int32_t id)
{
	if (id >= 0)
		write_int(out, key, id);
}

static void write_addresses(struct writer *out, const sampled_stack *stack)
{
	size_t kernel_frames = 0;

	write_array(out, "stack");
	for (size_t i = stack->count; i--;)
		write_address(out, NULL, stack->items[i].addr);
	write_array_end(out);
	while (kernel_frames < stack->count &&
	       stack->items[stack->count - 1 - kernel_frames].kernel)
		kernel_frames++;
	write_nonzero(out, "kernel_frames", kernel_frames);
}

static void write_frames(struct writer *out, const struct names *frames, const sampled_stack *stack)
{
	write_array(out, "frames");
	for (size_t i = stack->count; i--;) {
		const char *json = names_text(frames, stack->items[i].json);

		write_object(out, NULL);
		writer_raw(out, json, strlen(json));
		write_object_end(out);
	}
	write_array_end(out);
}

int samples_write(struct samples *samples, const struct sample_facts *facts,
		  const sampled_stack *stack, struct error *error)
{
	struct writer *out = samples->input->out;

	if (check_size(samples, stack, error))
		return -1;
	if (!is_selected(&samples->input->selection, facts))
		return 0;
	samples->totals[TOTAL_SAMPLES]++;
	writer_begin(out, "sample");
	if (facts->time != UNKNOWN_TIME)
		write_time(out, "time", facts->time);
	write_id(out, "pid", facts->pid);
	write_id(out, "tid", facts->tid);
	write_id(out, "cpu", facts->cpu);
	write_text(out, "comm", first_pass_comm(&samples->first_pass, facts->pid, facts->tid));
	write_addresses(out, stack);
	write_number(out, "count", facts->count);
	write_text(out, "event", facts->event);
	if (facts->has_period)
		write_number(out, "period", facts->period);
	write_text(out, "unit", facts->unit);
	write_text(out, "heap", facts->heap);
	write_frames(out, &samples->frames, stack);
	writer_end(out);
	return 0;
}

void samples_finish(struct samples *samples)
{
	struct input *input = samples->input;

	for (size_t i = 0; i < SAMPLE_TOTALS; i++) {
		uint64_t count = samples->totals[i];

		stream_total(&input->stream, totals[i].name, count);
		if (!count || !totals[i].loss)
			continue;
		remark("%s: %s: %" PRIu64, input->name, totals[i].loss, count);
		stream_gap(&input->stream, &(struct gap){.reason = totals[i].reason,
							 .count = count,
							 .detail = totals[i].loss});
	}
}
