/* The file formats of a timeline. */
#ifndef AGGREGATE_FORMAT_SLICE_WRITER_H
#define AGGREGATE_FORMAT_SLICE_WRITER_H

#include "aggregate/format/tracks.h"

enum { NANOSECONDS_IN_MICROSECOND = 1000 };

enum slice_edge_kind { SLICE_BEGIN, SLICE_END, SLICE_MARK };

/* In order of time for each track. */
struct slice_edge {
	uint64_t time;
	const char *name;
	uint32_t track;
	enum slice_edge_kind kind;
};

struct slice_writer {
	void *(*open)(const struct tracks *tracks);
	void (*edge)(void *state, const struct slice_edge *edge);
	void (*finish)(void *state); /* optional */
	void (*close)(void *state);
	uint64_t edge_limit; /* about as many as the Perfetto UI can load */
};

extern const struct slice_writer chrome_trace_writer, track_event_writer;

/* Viewers have only time, so there a microsecond stands for an instruction or a cycle. */
static inline uint64_t axis_scale(enum weight axis)
{
	return axis == WEIGHT_TIME ? 1 : NANOSECONDS_IN_MICROSECOND;
}

/* Ids that keep apart the threads of different streams, and the lanes of thread 0. */
uint64_t track_pid(const struct track *track);
uint64_t track_tid(const struct track *track);

/* A name for the track's process that says what its axis is, to be freed; NULL for plain time. */
char *track_process_label(const struct tracks *tracks, const struct track *track);

#endif
