#include "decode/lookahead.h"

enum { LOOKAHEAD = 64 << 10 };

size_t lookahead_usable(const struct trace_stream *trace, size_t size, bool last)
{
	return !last && trace->unit.clock.mult && size >= ENGINE_WINDOW ? size - LOOKAHEAD : size;
}

uint64_t lookahead_ticks(struct parser parser, const uint8_t *at, const uint8_t *end)
{
	for (size_t size = 1; size && at < end; at += size) {
		struct packet packet;

		size = parser_next(&parser, at, (size_t)(end - at), false, &packet);
		if (packet.kind == PACKET_TIMESTAMP)
			return packet.value;
		if (packet.kind == PACKET_BAD || packet.kind == PACKET_OVERFLOW)
			break;
	}
	return 0;
}
