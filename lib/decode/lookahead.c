#include "decode/lookahead.h"

#include "base/number.h"

enum { LOOKAHEAD = 64 << 10 };

/* A unit asks for a timestamp at each Trace Info, and writes it within a few packets. */
enum { SYNC_TO_TIMESTAMP = 256 };

size_t lookahead_usable(const struct trace_stream *trace, size_t size, bool last)
{
	if (trace->feed_limit)
		return trace->feed_limit;
	return !last && trace->unit.clock.mult && size >= ENGINE_WINDOW ? size - LOOKAHEAD : size;
}

uint64_t lookahead_ticks(struct parser parser, const uint8_t *at, const uint8_t *end)
{
	for (size_t size = 1; size && at < end; at += size) {
		struct packet packet;

		size = 1;
		if (parser.synced && *at >= FIRST_ATOM_HEADER)
			continue;
		size = parser_next(&parser, at, (size_t)(end - at), false, &packet);
		if (packet.kind == PACKET_TIMESTAMP)
			return packet.value;
		if (packet.kind == PACKET_BAD || packet.kind == PACKET_OVERFLOW)
			break;
	}
	return 0;
}

struct sync_ahead lookahead_sync(struct parser parser, const uint8_t *at, const uint8_t *end)
{
	const uint8_t *sync = packet_find_sync(at, (size_t)(end - at));

	if (!sync)
		return (struct sync_ahead){end, 0};
	end = sync + min_u64((size_t)(end - sync), SYNC_TO_TIMESTAMP);
	return (struct sync_ahead){sync, lookahead_ticks(parser, sync, end)};
}
