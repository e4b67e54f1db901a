/* Cuts a descriptor's bytes into lines, and says what they are when they are not text. */
#ifndef RECORD_LINE_READER_H
#define RECORD_LINE_READER_H

#include "base/buffer.h"

enum { LINE_LIMIT = 16 << 20 };

/* Set `fd` and zero the rest. */
struct line_reader {
	int fd;
	struct buffer buffer;
	size_t next, searched; /* offsets in the buffer */
	bool started, ended;
};

struct line {
	const char *text; /* followed by a newline and JSON_PADDING bytes */
	size_t length;
	bool unfinished; /* the input ended without that newline */
};

/* 1 with a line, 0 after the last, -1 on failure. */
int line_reader_next(struct line_reader *lines, struct line *line, struct error *error);

#endif
