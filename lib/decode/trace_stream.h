/* One unit's bytes in one chunk, as an engine sees them: which thread runs, when, in what code,
 * and where elements and gaps go. */
#ifndef DECODE_TRACE_STREAM_H
#define DECODE_TRACE_STREAM_H

#include "decode/element.h"
#include "decode/statistics.h"
#include "maps/maps.h"
#include "record/selection.h"

#include <pthread.h>

/* What all trace streams of a stream share. */
struct decode_context {
	struct maps *maps;
	pthread_mutex_t lock; /* for the maps and their images */
	struct selection selection;
	struct kernel_patches *patches;
	uint64_t kernel_generation; /* 0 until the kernel has a map; grows when its code changes */
};

/* A stretch of addresses with one answer. */
struct region {
	struct code code;	/* at most REGION_SIZE_LIMIT bytes */
	enum gap_reason reason; /* why `code.bytes` is NULL */
	const char *detail;
	bool dump;     /* of memory, so code may run on past its end */
	uint32_t view; /* the fast engine's; 0 until it sets it */
};

#define REGION_SIZE_LIMIT (UINT64_C(1) << 31)

enum { TRACE_STREAM_REGIONS = 64, TRACE_STREAM_PAGES = 4096, TRACE_STREAM_PAGE_BITS = 16 };

/* Where the interval between two timestamps lies, for --time. */
enum window_side { WINDOW_INSIDE, WINDOW_EDGE, WINDOW_BEFORE, WINDOW_AFTER };

struct trace_stream {
	struct unit unit;
	struct chunk chunk;
	struct decode_context *decode;
	struct statistics *stats;
	struct context context;
	struct interval when;
	bool muted; /* the selection leaves out what is running */
	enum window_side side;
	uint64_t last_time; /* of a timestamp, or 0 */

	/* Optional, set by the engine: the ticks of the next timestamp, or 0 if it sees none. */
	uint64_t (*peek_timestamp)(void *decoder);
	void *decoder;

	struct checker *checker; /* of the kernel's patches, or NULL */
	size_t feed_limit; /* the checker's: the engine begins no packet past so many bytes; or 0 */
	bool in_loop;	   /* a hot loop is running, so `when` and the peek may be out of date */

	/* While there is a timing, it is the sink, and the hot loops do not run. */
	struct timing *timing;
	const struct sink *sink, *final_sink;
	void *sink_state, *final_state;
	bool sink_unselected; /* the last ELEMENT_SELECTION said so */
	struct statistics *selected_stats, unselected_stats; /* `stats` is one of these */
	bool target_due; /* the sink got a taken branch and waits for its target */
	bool skipped;	 /* ranges or contexts were muted since the last that the sink got */
	bool guessed;
	bool saw_thread_id, saw_user_id_0; /* so the kernel writes context ids, or does not */
	size_t open_gap; /* the statistics' handle while bytes are being lost, or 0 */
	uint64_t open_gap_position;

	struct region regions[TRACE_STREAM_REGIONS]; /* the first is empty */
	size_t region_count;
	uint8_t region_of_page[TRACE_STREAM_PAGES];
	struct interval regions_last;
	bool regions_are_logged; /* set by the count loop, until they are forgotten */
};

/* Opens the sink. The unit and the chunk are copied. */
struct trace_stream *trace_stream_open(struct decode_context *decode, struct statistics *stats,
				       const struct sink *sink, const struct unit *unit,
				       const struct chunk *chunk);
/* `position` is the end of its bytes. */
void trace_stream_close(struct trace_stream *trace, uint64_t position);

/* Gives the sink all that has been decoded, before trace of another unit goes on. */
void trace_stream_pause(struct trace_stream *trace);

/* `when`, ending at the next timestamp if the engine can see one. */
struct interval trace_stream_interval(const struct trace_stream *trace);
/* Applies the selection, after a timestamp or a change of thread. */
void trace_stream_select(struct trace_stream *trace, uint64_t position, bool at_timestamp);
void trace_stream_stop_timing(struct trace_stream *trace);
/* Tells the sink that something was skipped, and what the context is now. */
void trace_stream_resume_sink(struct trace_stream *trace, uint64_t position);

void trace_stream_forget_regions(struct trace_stream *trace);
struct region *trace_stream_find_region(struct trace_stream *trace, uint64_t address);

/* The region that last held an address near this one. */
static inline struct region *trace_stream_guess_region(struct trace_stream *trace, uint64_t address)
{
	return &trace->regions[trace->region_of_page[(address >> TRACE_STREAM_PAGE_BITS) %
						     TRACE_STREAM_PAGES]];
}

/* Never NULL, and valid until the next call for this trace stream. While `in_loop`, an empty region
 * is the answer for an address where the time would decide. */
static inline struct region *trace_stream_region(struct trace_stream *trace, uint64_t address)
{
	struct region *region = trace_stream_guess_region(trace, address);

	return address - region->code.start < region->code.size
		       ? region
		       : trace_stream_find_region(trace, address);
}

static inline struct place region_place(const struct region *region, uint64_t address)
{
	return (struct place){address, region->code.image,
			      region->code.offset + (address - region->code.start)};
}

/* The thread that a context would be, whose `pid` and `tid` are ignored. An id that the trace has
 * not given is 0. Engines end a pending branch first if this is not trace->context.tid. */
int32_t trace_stream_thread_of(struct trace_stream *trace, const struct context *context);

/* These two emit their element, and return true if regions found earlier may no longer hold. */
bool trace_stream_set_context(struct trace_stream *trace, uint64_t position,
			      const struct context *context);
bool trace_stream_timestamp(struct trace_stream *trace, uint64_t position, uint64_t ticks);

/* Neither the regions nor the selection change at a timestamp if the next one is at or before this
 * time. UINT64_MAX if no timestamp can change them. */
uint64_t trace_stream_steady_until(const struct trace_stream *trace);
/* For such a timestamp, which also stands for those before it that a hot loop passed over. */
void trace_stream_pass_timestamp(struct trace_stream *trace, uint64_t position, uint64_t ticks);

/* For every other element but a gap. */
void trace_stream_emit_slowly(struct trace_stream *trace, const struct element *element);

static inline void trace_stream_emit(struct trace_stream *trace, const struct element *element)
{
	if (trace->muted || trace->skipped || trace->open_gap ||
	    element->kind == ELEMENT_EXCEPTION) {
		trace_stream_emit_slowly(trace, element);
		return;
	}
	if (element->kind == ELEMENT_RANGE) {
		trace->stats->instructions += element->range.insns;
		trace->target_due = element->range.ending == ENDS_TAKEN;
	} else if (element->kind == ELEMENT_TARGET) {
		trace->target_due = false;
	}
	trace->sink->element(trace->sink_state, element);
}

/* `place` (with the suspect image) and `detail` may be NULL. Gaps are summed by detail, so it must
 * not hold an address or a count. The bytes from `position` on are lost, up to the next range, the
 * next gap, trace_stream_end_gap() or the end of the trace stream. */
void trace_stream_gap(struct trace_stream *trace, uint64_t position, enum gap_reason reason,
		      const struct place *place, const char *detail);
/* For the synchronisation point that an engine was waiting for. */
void trace_stream_end_gap(struct trace_stream *trace, uint64_t position);
/* Loses bytes of a kind that an engine cannot read, and returns their number. */
size_t trace_stream_refuse(struct trace_stream *trace, uint64_t position, size_t size,
			   const char *detail);

#endif
