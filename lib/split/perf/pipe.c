/* The records go into the same index as a file's. At each FINISHED_ROUND, what perf's ordering rule
 * has made complete (see rounds.h) is paired, dated, written and forgotten, and a round record
 * tells the later stages to do the same. So memory holds about two rounds.
 *
 * Not every pipe allows that. The first records are read twice, once only to decide: it takes
 * times, a round, maps before it, and AUX data of a known kind that is announced as it comes. */
#include "split/perf/pipe.h"

#include "split/perf/gaps.h"
#include "split/perf/output.h"

#include <inttypes.h>

/* The most that is read to decide, in MiB. */
enum { LOOK_AHEAD_LIMIT = 64 };
/* How many batches back the cost of a late record is known. */
enum { BATCHES_KEPT = 4096 };
/* For how many rounds a chunk's bytes are waited for. perf needs one. */
enum { PATIENCE = 8 };

struct look_ahead {
	struct perf_index index;
	bool has_map, has_finished_init, has_aux, has_buffer;
	bool streams;
};

static struct perf_run run_of(struct input *input)
{
	return (struct perf_run){.bytes = {.fd = -1, .name = input->name, PERF_PIPE_HEADER_SIZE},
				 .pipe = &input->pipe,
				 .progress = &input->progress,
				 .layout = PERF_LAYOUT_PIPE};
}

static bool can_stream(struct perf_index *index)
{
	const struct perf_aux_kind *kind = perf_aux_kind(&index->aux);
	struct error ignored;

	if (!perf_events_have_times(&index->events) ||
	    perf_features_are_simpleperf(&index->features))
		return false;
	return !kind ||
	       (kind->read_units && !perf_aux_prepare(&index->aux, &index->events, &ignored) &&
		!index->aux.snapshot && !index->aux.spe.unreadable);
}

/* Fails, to stop the scan, once it has decided. */
static int decide(void *context, struct perf_record *record, struct error *error)
{
	struct look_ahead *ahead = context;
	const uint32_t type = record->type;
	const uint64_t end = add_saturating(record->payload.offset, record->payload.size);
	const bool gives_up = end > (uint64_t)LOOK_AHEAD_LIMIT << 20;

	ahead->has_map |= type == PERF_MMAP || type == PERF_MMAP2;
	ahead->has_finished_init |= type == PERF_FINISHED_INIT;
	ahead->has_aux |= type == PERF_AUX;
	ahead->has_buffer |= type == PERF_AUXTRACE;
	if (ahead->has_map && (ahead->has_aux || !ahead->has_buffer) &&
	    (type == PERF_FINISHED_ROUND || (gives_up && ahead->has_finished_init)))
		ahead->streams = can_stream(&ahead->index) &&
				 (ahead->index.aux.described || !ahead->has_buffer);
	else if (!gives_up)
		return type == PERF_ATTR || type == PERF_FEATURE || type == PERF_AUXTRACE_INFO
			       ? perf_index_visit(&ahead->index, record, error)
			       : 0;
	return error_set(error, "decided");
}

bool perf_pipe_has_header(struct input_pipe *pipe)
{
	struct error ignored; /* whoever reads it next meets it again */
	struct cursor head;

	return !input_pipe_fetch(pipe, 0, PERF_PIPE_HEADER_SIZE, &head, &ignored) &&
	       perf_header_is_of_pipe(head);
}

static bool recognise(const struct input *input)
{
	struct perf_run run = run_of((struct input *)input);
	struct look_ahead *ahead;
	struct error ignored;
	bool streams;

	if (!perf_pipe_has_header(run.pipe))
		return false;
	ahead = must_calloc(1, sizeof *ahead);
	perf_index_init(&ahead->index, NULL);
	perf_scan(&run, decide, ahead, &ignored);
	streams = ahead->streams;
	perf_index_free(&ahead->index);
	free(ahead);
	return streams;
}

/* What had been written before a batch. */
struct pipe_batch {
	uint64_t until, trace_bytes, samples;
};

struct pipe_reader {
	struct perf_index index;
	struct perf_output output;
	struct input *input;
	uint64_t until; /* of the last batch */
	struct pipe_batch batches[BATCHES_KEPT];
	uint64_t batch_count;
	unsigned stalled_rounds;

	/* Changes of code that broke the rule, and what went by without them. */
	uint64_t late_changes, late_trace_bytes, late_samples;
	struct pipe_batch blamed; /* how much had been written at the last of them */
};

static struct pipe_batch written_so_far(const struct pipe_reader *reader, uint64_t until)
{
	return (struct pipe_batch){until, reader->input->trace_bytes,
				   reader->output.sampler.written + reader->index.aux.spe.written};
}

/* What had been written before the first batch that reached the time. */
static struct pipe_batch written_before(const struct pipe_reader *reader, uint64_t time)
{
	struct pipe_batch before = written_so_far(reader, time);

	for (uint64_t count = reader->batch_count; count; count--) {
		const struct pipe_batch *batch = &reader->batches[(count - 1) % BATCHES_KEPT];

		if (reader->batch_count - count == BATCHES_KEPT)
			return (struct pipe_batch){0};
		if (batch->until < time)
			break;
		before = *batch;
	}
	return before;
}

static void note_late_change(struct pipe_reader *reader, uint64_t time)
{
	const struct pipe_batch before = written_before(reader, time);
	const struct pipe_batch now = written_so_far(reader, time);

	if (now.trace_bytes == before.trace_bytes && now.samples == before.samples)
		return;
	reader->late_changes++;
	reader->late_trace_bytes +=
		now.trace_bytes - max_u64(before.trace_bytes, reader->blamed.trace_bytes);
	reader->late_samples += now.samples - max_u64(before.samples, reader->blamed.samples);
	reader->blamed = now;
}

static void report_late_changes(struct pipe_reader *reader)
{
	perf_gap_with_remark(
		reader->input,
		(struct gap){GAP_LOST_RECORDS, .count = reader->late_changes,
			     .detail = "maps came later than perf's rounds allow"},
		"%" PRIu64 " maps, forks or execs came later than perf's rounds allow: %s of trace "
		"and %" PRIu64 " samples had gone by without them; read a saved copy instead",
		reader->late_changes, text_size(reader->late_trace_bytes).text,
		reader->late_samples);
	reader->late_changes = reader->late_trace_bytes = reader->late_samples = 0;
}

static int begin(struct pipe_reader *reader, struct error *error)
{
	return perf_index_read_features(&reader->index, error) ||
	       perf_output_begin(&reader->output, error);
}

static int write_batch(struct pipe_reader *reader, uint64_t until, struct error *error)
{
	struct perf_index *index = &reader->index;

	if (perf_aux_prepare(&index->aux, &index->events, error) ||
	    (!reader->batch_count && begin(reader, error)) ||
	    perf_aux_pair(&index->aux, until, error))
		return -1;
	report_late_changes(reader);
	reader->batches[reader->batch_count++ % BATCHES_KEPT] = written_so_far(reader, until);
	reader->until = until;
	perf_output_sideband(&reader->output, until);
	perf_chunks_date(&reader->output.chunker, until);
	return perf_output_until(&reader->output, until, error);
}

/* Up to when the round that has ended can be written. */
static uint64_t complete_until(struct pipe_reader *reader)
{
	const struct perf_rings *rings = &reader->index.aux.rings;
	const uint64_t complete = perf_rounds_finish(&reader->index.rounds);
	const uint64_t stored = perf_rings_stored_until(rings, complete);
	const bool stalls = stored < complete && stored <= reader->until && rings->stored_rings;

	reader->stalled_rounds = stalls ? reader->stalled_rounds + 1 : 0;
	return reader->stalled_rounds > PATIENCE ? complete : stored;
}

static int finish_round(struct pipe_reader *reader, struct error *error)
{
	struct perf_index *index = &reader->index;
	struct perf_rings *rings = &index->aux.rings;
	const uint64_t until = complete_until(reader);

	if (until <= reader->until)
		return 0;
	if (write_batch(reader, until, error))
		return -1;
	perf_rings_forget(rings);
	perf_sideband_forget(&index->sideband);
	perf_sums_flush(reader->output.sampler.sums);
	round_write(reader->input->out, &(struct round){until, rings->next_start_time});
	return 0;
}

static int check_waiting(const struct pipe_reader *reader, const struct perf_record *record,
			 struct error *error)
{
	if (reader->index.aux.rings.held_bytes + record->payload.size +
		    reader->output.samples.bodies.size <
	    (uint64_t)PERF_WAITING_LIMIT << 20)
		return 0;
	return error_set(error,
			 "more than the limit of %d MiB waits for perf to finish a round: save the "
			 "recording to a file",
			 PERF_WAITING_LIMIT);
}

/* `perf inject -b` gives a build id only at the first sample that needs it. */
static void pass_late_build_id(struct pipe_reader *reader, struct perf_record record)
{
	struct perf_binaries *binaries = &reader->index.binaries;
	const struct perf_binary *binary =
		perf_binaries_read_build_id(binaries, record.misc, &record.body);
	struct writer *out = reader->input->out;

	if (!binary || binary->several_ids)
		return;
	writer_begin(out, "build_id");
	write_text(out, "path", names_text(&binaries->names, binary->key));
	write_text(out, "build_id", names_text(&binaries->names, binary->build_id));
	writer_end(out);
}

static int visit(void *context, struct perf_record *record, struct error *error)
{
	struct pipe_reader *reader = context;
	struct perf_index *index = &reader->index;
	const struct perf_record whole = *record;
	const size_t changes = index->sideband.changes.count;

	if (record->type == PERF_FINISHED_ROUND)
		return finish_round(reader, error);
	if (check_waiting(reader, record, error) || perf_index_visit(index, record, error))
		return -1;
	if (record->type == PERF_BUILD_ID && reader->batch_count)
		pass_late_build_id(reader, whole);
	if (record->type == PERF_SAMPLE)
		perf_sample_queue_add(&reader->output.samples, &whole, index->time);
	if (index->sideband.changes.count > changes && index->time <= reader->until &&
	    perf_change_is_of_code(&index->sideband.changes.items[changes]))
		note_late_change(reader, index->time);
	return 0;
}

static int read_pipe(struct pipe_reader *reader, struct error *error)
{
	struct perf_index *index = &reader->index;

	reader->input->pipe.keeps = false;
	VEC_PUSH(&index->runs, run_of(reader->input));
	if (perf_scan(index->runs.items, visit, reader, error) ||
	    write_batch(reader, UINT64_MAX, error))
		return -1;
	perf_output_finish(&reader->output);
	return 0;
}

static int split(struct input *input, struct error *error)
{
	struct pipe_reader *reader = must_calloc(1, sizeof *reader);
	int result;

	reader->input = input;
	perf_index_init(&reader->index, &input->progress);
	reader->output = perf_output_new(&reader->index, input);
	result = read_pipe(reader, error);
	perf_output_free(&reader->output);
	perf_index_free(&reader->index);
	free(reader);
	return result;
}

const struct container perf_pipe_container = {recognise, split};
