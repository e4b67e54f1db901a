/* Plain text through a writer, for the formats with too many lines for printf. */
#ifndef AGGREGATE_FORMAT_PRINT_H
#define AGGREGATE_FORMAT_PRINT_H

#include "record/writer.h"

enum { PRINT_FLUSH_SIZE = 64 << 10 };

static inline void print_text(struct writer *out, const char *text)
{
	writer_raw(out, text, strlen(text));
}

static inline void print_hex(struct writer *out, const char *before, uint64_t value)
{
	print_text(out, before);
	out->at = text_put_hex(writer_room(out, TEXT_NUMBER_MAX), value);
}

static inline void print_decimal(struct writer *out, const char *before, uint64_t value)
{
	print_text(out, before);
	out->at = text_put_decimal(writer_room(out, TEXT_NUMBER_MAX), value);
}

static inline void print_newline(struct writer *out)
{
	print_text(out, "\n");
	if (out->at - out->start >= PRINT_FLUSH_SIZE)
		writer_flush(out);
}

#endif
