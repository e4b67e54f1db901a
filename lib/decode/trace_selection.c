/* The part of a trace stream that decides what the sink gets: which threads, which times, and
 * whether ranges pass through a timing on the way. */
#include "decode/timing/timing.h"
#include "decode/trace_stream.h"

static enum window_side side_of(const struct time_filter *window, struct interval when)
{
	if (!window->given || (when.from >= window->from && when.until <= window->until))
		return WINDOW_INSIDE;
	if (when.from > window->until || window->from > window->until)
		return WINDOW_AFTER;
	return when.until < window->from ? WINDOW_BEFORE : WINDOW_EDGE;
}

/* For what runs from now until the next timestamp. */
static enum window_side find_side(const struct trace_stream *trace)
{
	const struct time_filter *window = &trace->decode->selection.time;
	enum window_side side = side_of(window, trace->when);

	if (!unit_has_times(&trace->unit))
		return side == WINDOW_EDGE ? WINDOW_INSIDE : side;
	/* A range's time then depends on the counts before it, and must be the same in any window.
	 */
	if (unit_counts_cycles(&trace->unit))
		return side_of(window,
			       (struct interval){trace->chunk.start_time, trace->chunk.time});
	return side == WINDOW_EDGE ? side_of(window, trace_stream_interval(trace)) : side;
}

void trace_stream_resume_sink(struct trace_stream *trace, uint64_t position)
{
	struct element resumed = {.kind = ELEMENT_TRACE_ON, .position = position};

	trace->sink->element(trace->sink_state, &resumed);
	resumed.kind = ELEMENT_CONTEXT;
	resumed.context = trace->context;
	trace->sink->element(trace->sink_state, &resumed);
	trace->skipped = false;
}

static void start_timing(struct trace_stream *trace, uint64_t position, bool in_mid_interval)
{
	struct timing_setup setup = {&trace->unit, &trace->chunk, &trace->decode->selection.time,
				     trace->stats, trace->sink,	  trace->sink_state};

	if (trace->skipped)
		trace_stream_resume_sink(trace, position);
	trace->timing = timing_new(&setup, (struct timing_start){trace->last_time, in_mid_interval,
								 !trace->sink_unselected,
								 trace->target_due});
	trace->sink = &timing_sink;
	trace->sink_state = trace->timing;
}

void trace_stream_stop_timing(struct trace_stream *trace)
{
	bool selected;

	if (!trace->timing)
		return;
	selected = timing_close(trace->timing);
	trace->timing = NULL;
	trace->sink = trace->final_sink;
	trace->sink_state = trace->final_state;
	if (trace->sink->follows_unselected) {
		trace->sink_unselected = !selected;
	} else if (!selected) {
		trace->skipped = true;
		trace->target_due = false;
	}
}

/* What such a sink follows before the window is in no total. */
static void tell_following_sink(struct trace_stream *trace, uint64_t position, bool timed)
{
	bool selected = trace->side == WINDOW_INSIDE;
	struct statistics *stats =
		trace->side == WINDOW_BEFORE ? &trace->unselected_stats : trace->selected_stats;

	if (stats != trace->stats)
		trace_stream_end_gap(trace, position);
	trace->stats = stats;
	if (timed || trace->side == WINDOW_EDGE || selected != trace->sink_unselected)
		return;
	trace->sink_unselected = !selected;
	trace->sink->element(trace->sink_state,
			     &(struct element){ELEMENT_SELECTION, position, .selected = selected});
}

/* By the name that the thread has at the next timestamp, or else at the end of the chunk. */
static bool keeps_thread(struct trace_stream *trace)
{
	struct decode_context *decode = trace->decode;
	const struct context *context = &trace->context;
	bool kept = selection_keeps_task(&decode->selection, context->pid, context->tid);
	struct interval when;

	if (!kept || !decode->selection.comms.given)
		return kept;
	when = trace_stream_interval(trace);
	pthread_mutex_lock(&decode->lock);
	kept = selection_keeps_comm(&decode->selection,
				    maps_comm(decode->maps, context->tid, when));
	pthread_mutex_unlock(&decode->lock);
	return kept;
}

void trace_stream_select(struct trace_stream *trace, uint64_t position, bool at_timestamp)
{
	const struct sink *sink = trace->final_sink;
	enum window_side side = trace->side = at_timestamp ? find_side(trace) : trace->side;
	bool wants_costs = sink->wants_cycles || sink->wants_time;
	bool has_costs = unit_counts_cycles(&trace->unit) || unit_has_times(&trace->unit);
	bool timed;

	trace->muted = side == WINDOW_AFTER ||
		       (side == WINDOW_BEFORE && !sink->follows_unselected) || !keeps_thread(trace);
	timed = !trace->muted &&
		(side == WINDOW_EDGE || (side == WINDOW_INSIDE && wants_costs && has_costs));
	if (!timed)
		trace_stream_stop_timing(trace);
	if (sink->follows_unselected)
		tell_following_sink(trace, position, timed);
	if (timed && !trace->timing)
		start_timing(trace, position, !at_timestamp);
}

void trace_stream_pause(struct trace_stream *trace)
{
	if (trace->timing)
		timing_flush(trace->timing);
}
