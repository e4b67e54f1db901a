#include "decode/worker.h"

#include "base/number.h"
#include "decode/patching/checker.h"

struct stream_decoder {
	struct engine_use use;
	struct unit unit;
	struct chunk chunk;
	struct trace_stream *trace;
	void *decoder;
	struct checker *checker; /* or NULL */
	uint64_t position;	 /* of the first byte that the engine has not used */
	struct buffer carried;	 /* those bytes */
};

void worker_init(struct worker *worker, struct decode_context *decode,
		 struct count_options counting, const struct sink *sink)
{
	*worker = (struct worker){.decode = decode};
	counters_init(&worker->counters, counting);
	worker->sink = sink ? *sink : counters_sink(&worker->counters);
	if (worker->sink.for_worker)
		worker->sink = worker->sink.for_worker(worker->sink.self);
	worker->engines = engine_state_new(sink ? NULL : &worker->counters, &worker->stats);
}

static void pack_counts(struct worker *worker)
{
	/* The call loop keeps no counts in the graph. */
	if (!worker->sink.branch_log)
		engine_state_pack(worker->engines);
	else
		worker->stats.newer_branches |= worker->engines->graph.followed_newer;
	count_lists_add(&worker->engines->packed, counters_counts(&worker->counters));
}

void worker_collect(struct worker *worker, struct count_lists *counts, struct statistics *stats)
{
	count_lists_take(counts, &worker->engines->packed);
	statistics_merge(stats, &worker->stats);
}

void worker_free(struct worker *worker)
{
	engine_state_free(worker->engines);
	fit_cache_free(&worker->fits);
	counters_free(&worker->counters);
	statistics_free(&worker->stats);
}

struct stream_decoder *stream_decoder_new(struct engine_use use, const struct unit *unit,
					  const struct chunk *chunk, uint64_t position)
{
	struct stream_decoder decoding = {
		.use = use, .unit = *unit, .chunk = *chunk, .position = position};

	return must_memdup(&decoding, sizeof decoding);
}

static void feed(struct stream_decoder *decoding, const uint8_t *bytes, size_t size, bool last)
{
	struct buffer *carried = &decoding->carried;
	bool joins = carried->size;
	size_t used;

	if (joins) {
		buffer_append(carried, bytes, size);
		bytes = carried->bytes;
		size = carried->size;
	}
	if (decoding->checker)
		used = checker_feed(decoding->checker, bytes, size, decoding->position, last);
	else
		used = decoding->use.engine->feed(decoding->decoder, bytes, size,
						  decoding->position, last);
	decoding->position += used;
	if (joins)
		buffer_drop_front(carried, used);
	else if (used < size)
		buffer_append(carried, bytes + used, size - used);
}

static void conclude(struct stream_decoder *decoding, enum job_ending ending)
{
	decoding->use.engine->close(decoding->decoder);
	checker_free(decoding->checker);
	decoding->decoder = decoding->checker = NULL;
	if (ending == JOB_MEETS_BARRIER) {
		trace_stream_gap(decoding->trace, decoding->position, GAP_BARRIER, NULL, NULL);
		return;
	}
	if (ending == JOB_IS_CUT)
		trace_stream_gap(decoding->trace, decoding->position, GAP_TRUNCATED, NULL,
				 "the chunk's last trace record is missing");
	trace_stream_close(decoding->trace, decoding->position);
	buffer_free(&decoding->carried);
	free(decoding);
}

static void open_decoder(struct worker *worker, struct stream_decoder *decoding)
{
	const struct engine_use use = decoding->use;

	decoding->decoder =
		use.engine->open(use.shared ? use.shared : worker->engines, decoding->trace);
	if (!use.shared)
		decoding->checker =
			checker_new(decoding->trace, &worker->fits, use.engine, decoding->decoder);
}

void worker_run(struct worker *worker, const struct job *job)
{
	struct stream_decoder *decoding = job->decoding;
	const uint8_t *bytes = job->bytes.size ? job->bytes.bytes : (const uint8_t *)"";
	size_t left = job->bytes.size;
	bool last = job->ending > JOB_PAUSES;

	if (!decoding) {
		pack_counts(worker);
		return;
	}
	if (worker->sink.begin_job)
		worker->sink.begin_job(worker->sink.self, job->number);
	if (!decoding->trace)
		decoding->trace = trace_stream_open(worker->decode, &worker->stats, &worker->sink,
						    &decoding->unit, &decoding->chunk);
	if (!decoding->decoder)
		open_decoder(worker, decoding);
	for (; left >= ENGINE_WINDOW; bytes += ENGINE_WINDOW, left -= ENGINE_WINDOW)
		feed(decoding, bytes, ENGINE_WINDOW, false);
	if (left || job->ending != JOB_GOES_ON)
		feed(decoding, bytes, left, last);
	if (last)
		conclude(decoding, job->ending);
	else if (job->ending == JOB_PAUSES)
		trace_stream_pause(decoding->trace);
	if (worker->sink.end_job)
		worker->sink.end_job(worker->sink.self);
}
