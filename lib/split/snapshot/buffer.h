/* A trace buffer that a debugger or a probe saved, written as unit and aux records. */
#ifndef SPLIT_SNAPSHOT_BUFFER_H
#define SPLIT_SNAPSHOT_BUFFER_H

#include "split/input/input.h"

enum { BUFFER_FILE_LIMIT = 256 }; /* files that one buffer of a snapshot is saved in */

enum buffer_format {
	BUFFER_UNSTATED,
	BUFFER_RAW,
	BUFFER_FRAMED,
	BUFFER_PORT,
	BUFFER_DSTREAM, /* a port's bytes in blocks, each with a trailer */
};

struct trace_buffer {
	uint64_t sink;
	enum buffer_format format;
	VEC(struct file_extent) extents; /* joined in order */
	VEC(struct unit) units;
};

/* Lets the content decide among the formats of frames, and for BUFFER_UNSTATED among all four. */
int trace_buffer_detect(struct trace_buffer *buffer, struct error *error);

/* Fails if the units cannot be told apart. */
int trace_buffer_write(const struct trace_buffer *buffer, struct input *input, struct error *error);

#endif
