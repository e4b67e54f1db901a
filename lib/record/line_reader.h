/* Cuts a descriptor's bytes into lines, and says what they are when they are not text. */
#ifndef RECORD_LINE_READER_H
#define RECORD_LINE_READER_H

#include "base/buffer.h"

enum { LINE_LIMIT = 16 << 20 };

/* Set `fd` and zero the rest. */
struct line_reader {
	int fd;
	struct buffer buffer;
	size_t next, whole; /* offsets in the buffer: of the next line, and past the last newline */
	bool started, ended;
};

struct line {
	const char *text; /* followed by a newline and JSON_PADDING bytes */
	size_t length;
	bool unfinished; /* the input ended without that newline */
};

/* Reads until a line lies at `next`. 1 if one does, 0 after the last, -1 on failure. */
int line_reader_fill(struct line_reader *lines, struct error *error);
/* Moves past that line, which has no newline before `passed`. */
struct line line_reader_take(struct line_reader *lines, const char *passed);

#endif
