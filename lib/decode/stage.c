#include "decode/stage.h"

#include "base/number.h"
#include "decode/patching/patches.h"
#include "decode/pieces.h"
#include "maps/selected.h"

#include <malloc.h>

/* Whether it is about a process, and about a time after all the trace so far. Trace without context
 * ids is taken for the only process, so the record that ends that is never one. */
static bool is_later_sideband(const struct decode_stage *stage, const struct record *record)
{
	int32_t pid = field_int_or(record, "pid", NO_TASK),
		sole = maps_sole_pid(stage->shared.decode.maps);

	return !stage->mode && (record->type == RECORD_MMAP || record->type == RECORD_TASK) &&
	       pid != NO_TASK && (sole == NO_TASK || sole == pid) &&
	       field_time_or(record, "time", 0) > stage->trace_end;
}

static int learn(struct decode_stage *stage, struct record *record, struct error *error)
{
	struct decode_context *decode = &stage->shared.decode;

	switch (record->type) {
	case RECORD_UNIT:
		return decode_note_unit(stage, record, error);
	case RECORD_MMAP:
	case RECORD_BUILD_ID:
	case RECORD_TASK:
	case RECORD_POKE:
	case RECORD_SYMBOL:
		/* What a chunk sees must not depend on how far its thread had come. */
		(is_later_sideband(stage, record) ? thread_pool_pause
						  : thread_pool_drain)(stage->queues.pool);
		decode->kernel_generation +=
			record->type == RECORD_POKE ||
			(record->type == RECORD_MMAP && field_int(record, "pid") == NO_TASK);
		return maps_apply(decode->maps, record, error);
	case RECORD_SELECT:
		thread_pool_drain(stage->queues.pool);
		return selection_read(record, &decode->selection, error);
	case RECORD_IMAGE:
		return image_ids_avoid(&stage->shared.image_ids, record, error);
	default:
		stage->input.aux_records += record->type == RECORD_AUX;
		return 0;
	}
}

/* Samples without a path become counts only where the stream has no better source, and was not
 * meant to: trace that cannot be read must not turn into an estimate. */
static bool estimates(const struct decode_stage *stage)
{
	return !stage->mode && !stage->shared.options->no_estimates && !stage->sources.count &&
	       !stage->input.replayed && !stage->stream->losses.bytes[GAP_UNSUPPORTED];
}

static bool keeps_sample(struct decode_stage *stage, const struct record *record)
{
	struct decode_context *decode = &stage->shared.decode;
	bool kept;

	pthread_mutex_lock(&decode->lock);
	kept = maps_keep_sample(decode->maps, &decode->selection, record);
	pthread_mutex_unlock(&decode->lock);
	return kept;
}

static bool is_timed_sideband(const struct record *record)
{
	return (record->type == RECORD_MMAP || record->type == RECORD_TASK) &&
	       field_time_or(record, "time", 0);
}

static int take_record(void *state, struct record *record, struct error *error)
{
	struct decode_stage *stage = state;

	if (record->type == RECORD_TRACE)
		return decode_take_trace(stage, record, error);
	if (!(is_timed_sideband(record) && learning_waits(&stage->learning)) &&
	    decode_release_held(stage, error))
		return -1;
	if (record->type == RECORD_SAMPLE && !keeps_sample(stage, record))
		return record_check(record, error);
	if (!stage->mode && replay_wants(record)) {
		thread_pool_drain(stage->queues.pool);
		stage->input.replayed++;
		return replay_record(&stage->replay, record, stage->stream->out, error);
	}
	if (record->type == RECORD_SAMPLE && estimates(stage) && !field_find(record, "frames") &&
	    replay_note_sample(&stage->replay, record, error))
		return -1;
	decode_take_writer(stage);
	if (learn(stage, record, error))
		return -1;
	if (record->type == RECORD_TASK && stage->mode && stage->mode->task)
		stage->mode->task(stage->sink.self, record);
	writer_pass(stage->stream->out, record);
	return 0;
}

static void take_gap(void *state, const struct gap *gap)
{
	struct decode_stage *stage = state;

	/* Those that perf-split has summed come at the end of a window, not where they were. */
	if (stage->has_windows && !gap->has_chunk)
		return;
	if (stage->order && !learning_add_gap(&stage->learning, gap->reason))
		order_add_gap(stage->order, gap->reason);
}

static void open_mode_context(struct mode_context *shared, const struct record *begin)
{
	struct decode_context *decode = &shared->decode;
	struct record first = *begin;
	struct error ignored; /* the next record's check reports a bad field */

	shared->images = images_new(&shared->options->images);
	decode->maps = maps_new(shared->images);
	maps_apply(decode->maps, &first, &ignored);
	symbols_use_kallsyms(maps_symbols(decode->maps), shared->options->kernel_symbols);
	decode->patches = kernel_patches_new(decode->maps);
	decode->selection = selection_for_stream(&shared->options->selection,
						 field_int_or(begin, "recorder_pid", NO_TASK));
	pthread_mutex_init(&decode->lock, NULL);
}

static struct count_options counting_for(const struct decode_options *options)
{
	return (struct count_options){options->per_thread, options->compat == COMPAT_SIMPLEPERF,
				      options->weight};
}

static void start_replay(struct decode_stage *stage)
{
	counters_init(&stage->replayed, counting_for(stage->shared.options));
	stage->replay = replay_new(stage->shared.images, stage->shared.decode.maps, &stage->stats,
				   &stage->replayed);
}

static void start_workers(struct decode_stage *stage)
{
	stage->queues.pool = thread_pool_new(stage->shared.threads, &stage->shared.decode,
					     counting_for(stage->shared.options),
					     stage->mode ? &stage->sink : NULL);
}

static void *open_stage(const void *given, struct stream *stream, const struct record *begin)
{
	const struct decode_options *options = given;
	const struct mode *mode = mode_for(options);
	struct decode_stage *stage = must_calloc(1, sizeof *stage);

	stage->stream = stream;
	stage->sources = TABLE_OF(struct trace_source);
	stage->shared.options = options;
	stage->shared.image_ids.out = stream->out;
	image_options_write(stream->out, &options->images);
	open_mode_context(&stage->shared, begin);
	start_replay(stage);
	stage->mode = mode;
	stage->shared.threads = mode ? 1 : options->threads;
	if (mode)
		stage->sink = mode->open(&stage->shared);
	if (mode && mode->merges_units)
		stage->order = order_new((struct order_listener){stage, decode_take_ordered,
								 decode_take_ordered_gap});
	stage->queues.in_order = stage->order;
	start_workers(stage);
	return stage;
}

/* Any other estimates than its own are an earlier etm-decode's, of the same samples. */
static void finish_replay(struct decode_stage *stage)
{
	const struct inferences *inferences = &stage->stream->inferences;
	const bool estimate = estimates(stage) &&
			      inferences_counted_samples(inferences) == stage->estimated_samples;

	replay_finish(&stage->replay, stage->stream, estimate);
	if (estimate)
		stage->estimated_samples = inferences_counted_samples(inferences);
}

static void write_counts(struct decode_stage *stage)
{
	struct count_lists counts = {0};

	finish_replay(stage);
	thread_pool_collect(stage->queues.pool, &counts, &stage->stats);
	count_lists_add(&counts, counters_counts(&stage->replayed));
	sum_write(&counts, stage->shared.options->weight, &stage->shared.image_ids);
	count_lists_free(&counts);
	kernel_patches_report(stage->shared.decode.patches, stage->stream);
}

static void write_statistics(struct decode_stage *stage)
{
	if (stage->shared.options->emit == EMIT_COUNTS && stage->input.trace_bytes)
		summarise_weight(stage->stream, &stage->stats, stage->shared.options->weight);
	maps_write_assumptions(stage->shared.decode.maps, stage->stream);
	summary_add(&stage->summary, stage->stream, &stage->stats, stage->input);
}

/* Trace that waits for its turn goes on as far as it can, and stays held beyond that. */
static int take_round(void *state, const struct round *round, struct error *error)
{
	struct decode_stage *stage = state;
	struct decode_context *decode = &stage->shared.decode;

	if (learning_waits(&stage->learning))
		return 0;
	if (decode_release_held(stage, error) ||
	    (stage->order && order_release(stage->order, round->next_start_time, error)))
		return -1;
	if (stage->order)
		unit_queues_pause(&stage->queues);
	decode_take_writer(stage);
	if (stage->mode && stage->mode->round)
		stage->mode->round(stage->sink.self, round->next_start_time);
	if (maps_are_worth_forgetting(decode->maps)) {
		decode_drain(stage);
		maps_forget(decode->maps, round->next_start_time);
	}
	return 0;
}

/* A mode keeps its workers, whose trace streams may be open. Plain counts lie in the workers'
 * graphs, and windows end between chunks, so those start afresh. */
static int end_window(void *state, struct error *error)
{
	struct decode_stage *stage = state;

	if (decode_release_held(stage, error))
		return -1;
	stage->has_windows = true;
	if (stage->order)
		unit_queues_pause(&stage->queues);
	else
		unit_queues_finish(&stage->queues);
	decode_drain(stage);
	write_counts(stage);
	if (stage->mode && stage->mode->window)
		stage->mode->window(stage->sink.self, stage->stream);
	write_statistics(stage);
	image_ids_free(&stage->shared.image_ids);
	stage->shared.decode.kernel_generation++; /* so that each window tells what it inferred */
	if (stage->mode)
		return 0;
	thread_pool_free(stage->queues.pool);
	replay_free(&stage->replay);
	counters_free(&stage->replayed);
	maps_forget_images(stage->shared.decode.maps, NULL, NULL);
	malloc_trim(0); /* or each new thread may add to what the last ones left in their heaps */
	start_replay(stage);
	start_workers(stage);
	return 0;
}

static int finish_stage(void *state, struct error *error)
{
	struct decode_stage *stage = state;

	if (decode_release_held(stage, error) || (stage->order && order_flush(stage->order, error)))
		return -1;
	unit_queues_finish(&stage->queues);
	decode_drain(stage);
	write_counts(stage);
	if (stage->mode && stage->mode->finish)
		stage->mode->finish(stage->sink.self, stage->stream);
	if (stage->mode && stage->mode->disorder)
		stage->mode->disorder(stage->sink.self, stage->stream,
				      order_disorder(stage->order));
	write_statistics(stage);
	summary_tell(&stage->summary, stage->stream, stage->input);
	return 0;
}

static void close_stage(void *state)
{
	struct decode_stage *stage = state;
	struct mode_context *shared = &stage->shared;

	order_free(stage->order);
	unit_queues_finish(&stage->queues);
	thread_pool_free(stage->queues.pool);
	if (stage->mode && stage->mode->close)
		stage->mode->close(stage->sink.self);
	buffer_free(&stage->bytes);
	replay_free(&stage->replay);
	counters_free(&stage->replayed);
	statistics_free(&stage->stats);
	table_free(&stage->sources);
	image_ids_free(&shared->image_ids);
	selection_free(&shared->decode.selection);
	pthread_mutex_destroy(&shared->decode.lock);
	learning_free(&stage->learning);
	kernel_patches_free(shared->decode.patches);
	maps_free(shared->decode.maps);
	images_free(shared->images);
	free(stage);
}

const struct filter decode_stage = {
	.open = open_stage,
	.record = take_record,
	.round = take_round,
	.window = end_window,
	.finish = finish_stage,
	.close = close_stage,
	.drain = decode_take_writer,
	.gap = take_gap,
};
