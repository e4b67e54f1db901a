/* Chrome's trace events: JSON with a line for each edge. */
#include "aggregate/format/print.h"
#include "aggregate/format/slice_writer.h"

struct shown_track {
	uint32_t key;
};

struct named_process {
	uint64_t key;
};

struct chrome_trace {
	const struct tracks *tracks;
	struct writer *out;
	struct table shown;
};

static void *open_trace(const struct tracks *tracks)
{
	return must_memdup(
		&(struct chrome_trace){tracks, tracks->job->out, TABLE_OF(struct shown_track)},
		sizeof(struct chrome_trace));
}

static void begin_event(struct chrome_trace *trace, const struct track *track, const char *phase)
{
	struct writer *out = trace->out;

	print_text(out, trace->shown.count ? "," : "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	print_newline(out);
	print_text(out, "{\"ph\":\"");
	print_text(out, phase);
	print_decimal(out, "\",\"pid\":", track_pid(track));
	print_decimal(out, ",\"tid\":", track_tid(track));
	out->first = false;
	table_add(&trace->shown, &track->index, NULL);
}

static void write_edge(void *state, const struct slice_edge *edge)
{
	static const char *const phases[] = {"B", "E", "i"};
	unsigned fraction = edge->time % NANOSECONDS_IN_MICROSECOND;
	struct chrome_trace *trace = state;
	struct writer *out = trace->out;

	begin_event(trace, table_at(&trace->tracks->table, edge->track), phases[edge->kind]);
	write_number(out, "ts", edge->time / NANOSECONDS_IN_MICROSECOND);
	if (fraction)
		print_decimal(out, fraction < 10 ? ".00" : fraction < 100 ? ".0" : ".", fraction);
	write_text(out, "name", edge->name);
	write_object_end(out);
}

static void write_name(struct chrome_trace *trace, const struct track *track, const char *what,
		       const char *name)
{
	begin_event(trace, track, "M");
	write_text(trace->out, "name", what);
	write_object(trace->out, "args");
	write_text(trace->out, "name", name);
	write_object_end(trace->out);
	write_object_end(trace->out);
}

static void finish_trace(void *state)
{
	struct chrome_trace *trace = state;
	struct table processes = TABLE_OF(struct named_process);

	TABLE_EACH (const struct shown_track, shown, &trace->shown) {
		const struct track *track = table_at(&trace->tracks->table, shown->key);
		char *label = track_process_label(trace->tracks, track);
		bool added = false;

		if (track->name)
			write_name(trace, track, "thread_name", track->name);
		if (label)
			table_add(&processes, &(uint64_t){track_pid(track)}, &added);
		if (added)
			write_name(trace, track, "process_name", label);
		free(label);
	}
	print_text(trace->out, trace->shown.count ? "\n]}\n" : "{\"traceEvents\":[]}\n");
	table_free(&processes);
}

static void close_trace(void *state)
{
	table_free(&((struct chrome_trace *)state)->shown);
	free(state);
}

const struct slice_writer chrome_trace_writer = {open_trace, write_edge, finish_trace, close_trace,
						 .edge_limit = 4000000};
