/* A recording being turned into records: what every container reads from and writes with. */
#ifndef SPLIT_INPUT_INPUT_H
#define SPLIT_INPUT_INPUT_H

#include "base/progress.h"
#include "record/selection.h"
#include "record/stream.h"
#include "record/trace.h"
#include "record/unit.h"
#include "record/window.h"
#include "split/input/pipe.h"

enum { INPUT_HEAD_SIZE = 512 };

struct input {
	const char *name; /* for messages */
	const char *path; /* NULL for standard input */
	bool directory;	  /* then fd is -1 */
	int fd;		  /* a regular file; -1 for a pipe, until it is spooled */
	uint64_t size;
	uint8_t head[INPUT_HEAD_SIZE]; /* the first bytes, then zeros */
	size_t head_size;
	const char *release; /* of the recorded kernel, for input_begin(); or NULL */
	bool piped, live;    /* it is live if a recorder may be writing the pipe */
	struct input_pipe pipe;

	struct writer *out;
	struct stream stream;
	const struct selection *options;
	struct selection selection; /* set by input_begin() */
	struct progress progress;   /* containers may start it; chunks advance it */
	bool info;		    /* records are only summarised, so bulk may be left out */
	bool sum_samples, keep_earlier_trace;
	struct buffer description, piece;
	uint64_t chunks, trace_bytes;

	uint64_t every; /* the length of a window in nanoseconds, or 0 */
	bool has_window;
	struct time_window window;
};

/* One kind of recording. `split` calls input_begin() and writes all but the end record. */
struct container {
	bool (*recognise)(const struct input *input);
	int (*split)(struct input *input, struct error *error);
};

/* NULL or "-" is standard input. Close it even after a failure. */
int input_open(struct input *input, const char *path, struct error *error);
void input_close(struct input *input);
/* Copies all of a pipe to a temporary file, for the containers that seek. */
int input_spool(struct input *input, struct error *error);

int input_read(const struct input *input, uint64_t offset, void *bytes, size_t size,
	       struct error *error);
/* The path of a regular file in a directory, for the caller to free; NULL if there is none. */
char *input_member(const struct input *input, const char *name);

/* Writes the begin and select records. `arch` may be NULL, and `recorder_pid` -1. */
void input_begin(struct input *input, const char *format, const char *arch, int32_t recorder_pid);

/* Writes the record of the window that holds the time. The first one starts there. */
void input_window(struct input *input, uint64_t time);

/* Adds a line to what --info prints. */
void input_describe(struct input *input, const char *label, const char *format, ...) PRINTF_LIKE(3);

struct mapping {
	int32_t pid, tid; /* tid is left out if not positive */
	uint64_t time;	  /* left out if 0 */
	uint64_t addr, size, offset;
	const char *path;
	const char *build_id, *kind, *file, *anchor; /* or NULL */
	uint64_t anchor_addr;
	bool data;
};

void input_mmap(struct input *input, const struct mapping *mapping);

struct file_extent {
	int fd;
	const char *name; /* for messages */
	uint64_t offset, size;
	const uint8_t *memory; /* if not NULL, the offset counts from here and not in the file */
};

/* Reads `size` bytes from `at` bytes into the extent, which must hold them. */
int extent_read(const struct file_extent *extent, uint64_t at, void *bytes, size_t size,
		struct error *error);

/* Writes the extents, joined, as one chunk of aux records; nothing if they are empty.
 * `piece` gives the format, the unit or sink, and all of the chunk but its number. */
int input_chunk(struct input *input, const struct piece *piece, const struct file_extent *extents,
		size_t count, struct error *error);

#endif
