#include "decode/summary.h"

#include "base/number.h"

#include <inttypes.h>

static void tell_outcome(const struct stream *stream, const struct summary *summary,
			 struct input_totals input)
{
	uint64_t bytes = input.trace_bytes, lost = min_u64(summary->lost_bytes, bytes);
	struct buffer text = {0};

	if (!bytes)
		buffer_printf(&text, "replayed %" PRIu64 " runs of branches", input.replayed);
	else if (lost)
		buffer_printf(&text, "decoded %s of %s of trace (%.1f%% lost)",
			      text_size(bytes - lost).text, text_size(bytes).text,
			      100.0 * (double)lost / (double)bytes);
	else
		buffer_printf(&text, "decoded %s of trace", text_size(bytes).text);
	if (summary->instructions)
		buffer_printf(&text, ": %" PRIu64 " instructions", summary->instructions);
	/* A strict stream is about to fail with the same lines. */
	if (!stream->strict) {
		losses_explain(&stream->losses, &text);
		inferences_explain(&stream->inferences, &text);
	}
	remark("%s", buffer_text(&text));
	buffer_free(&text);
}

static void add_totals(struct summary *summary, struct stream *stream,
		       const struct statistics *stats, uint64_t trace_bytes)
{
	const uint64_t decoded = max_u64(subtract_saturating(trace_bytes, summary->lost_bytes),
					 summary->decoded_bytes);

	stream_total(stream, "trace_bytes", trace_bytes - summary->trace_bytes);
	stream_total(stream, "instructions", stats->instructions);
	stream_total(stream, "exceptions", stats->exceptions);
	stream_total(stream, "decoded_bytes", decoded - summary->decoded_bytes);
	summary->trace_bytes = trace_bytes;
	summary->decoded_bytes = decoded;
	summary->instructions = add_saturating(summary->instructions, stats->instructions);
	summary->guessed_threads |= stats->guessed_threads > 0;
	summary->newer_branches |= stats->newer_branches;
}

void summary_add(struct summary *summary, struct stream *stream, struct statistics *stats,
		 struct input_totals input)
{
	const uint64_t lost_before = losses_bytes(&stream->losses);

	statistics_write(stats, stream);
	summary->lost_bytes += losses_bytes(&stream->losses) - lost_before;
	if (input.trace_bytes || input.replayed)
		add_totals(summary, stream, stats, input.trace_bytes);
	statistics_free(stats);
}

void summary_tell(const struct summary *summary, const struct stream *stream,
		  struct input_totals input)
{
	if (input.aux_records)
		remark("aux records were passed on undecoded; put etm-frames before etm-decode");
	if (!input.trace_bytes && !input.replayed)
		return;
	tell_outcome(stream, summary, input);
	if (summary->guessed_threads)
		remark("the trace has no context ids, and was taken for the only process that has "
		       "maps");
	if (summary->newer_branches)
		remark("the trace ran branch instructions that OpenCSD 1.3.3 does not know, such "
		       "as CB<cc>; "
		       "tools built on it will count differently");
}

void summarise_weight(struct stream *stream, const struct statistics *stats, enum weight weight)
{
	const struct weight_totals *totals = &stats->weights[weight];

	if (weight == WEIGHT_INSTRUCTIONS)
		return;
	weight_totals_write(stream->out, weight, totals);
	if (weight == WEIGHT_TIME && totals->intervals)
		stream_inference(stream,
				 &(struct inference){INFERRED_TIME, .count = totals->intervals});
	if (totals->intervals)
		remark("%" PRIu64 " %s, of which %" PRIu64
		       " outside traced code; intervals: %" PRIu64 " known and %" PRIu64 " unknown",
		       totals->total, weight_unit(weight), totals->outside, totals->intervals,
		       totals->unknown_intervals);
	else if (stats->instructions && weight == WEIGHT_CYCLES)
		remark("the trace has no cycle counts: record with "
		       "perf record -e cs_etm/cycacc,cc_threshold=16/u, or "
		       "simpleperf record -e cs-etm --record-cycles");
	else if (stats->instructions)
		remark("the trace has no timestamps on the recording's clock: record with "
		       "perf record -T -e cs_etm/timestamp/u, on a machine whose trace units use "
		       "the "
		       "virtual counter (ts_source)");
}
