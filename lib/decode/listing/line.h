/* The fields that begin every record of a listing. */
#ifndef DECODE_LISTING_LINE_H
#define DECODE_LISTING_LINE_H

#include "record/trace.h"

static inline void listing_begin(struct writer *out, const char *type, const char *kind,
				 uint32_t unit, const struct chunk *chunk, uint64_t position)
{
	writer_begin(out, type);
	write_number(out, "unit", unit);
	write_number(out, "chunk", chunk->number);
	write_known(out, "session", chunk->session);
	write_number(out, "position", position);
	write_text(out, "kind", kind);
}

#endif
