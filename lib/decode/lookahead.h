/* Sight of the next timestamp of ETMv4 or ETE trace, which tells which map code ran in. */
#ifndef DECODE_LOOKAHEAD_H
#define DECODE_LOOKAHEAD_H

#include "arm/packet.h"
#include "decode/engine.h"

/* How many of the bytes that it is fed an engine should begin packets in. It leaves the rest for
 * the next call, so that it sees as far ahead wherever the bytes were cut. */
size_t lookahead_usable(const struct trace_stream *trace, size_t size, bool last);

/* The ticks of the first timestamp from `at`, or 0 if trace is lost or ends before one. */
uint64_t lookahead_ticks(struct parser parser, const uint8_t *at, const uint8_t *end);

/* The next A-sync, or `end`, and the ticks of a timestamp just after it, or 0. */
struct sync_ahead {
	const uint8_t *at;
	uint64_t ticks;
};

struct sync_ahead lookahead_sync(struct parser parser, const uint8_t *at, const uint8_t *end);

#endif
