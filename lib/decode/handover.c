#include "decode/handover.h"

#include "arm/packet.h"
#include "decode/timing/timing.h"

/* The size of the packets from an A-sync to the first atom, if they tell all that a decoder knows;
 * or else 0. */
static size_t restatement(const struct unit *unit, const uint8_t *bytes, size_t size)
{
	struct parser parser = parser_for(unit);
	bool has_context = false, has_address = false, dated = false;
	struct packet packet;

	for (size_t at = 0, used, count = 0; at < size; at += used, count++) {
		used = parser_next(&parser, bytes + at, size - at, false, &packet);
		if (!used || (count == 1) != (packet.kind == PACKET_TRACE_INFO))
			return 0;
		if (packet.kind == PACKET_ATOMS)
			return has_address && (dated || !unit_has_times(unit)) ? at : 0;
		if (packet.kind == PACKET_TIMESTAMP && packet.value) {
			dated = true;
		} else if (packet.kind == PACKET_ADDRESS || packet.kind == PACKET_CONTEXT) {
			has_context |= packet.has_context;
			has_address = has_context && packet.has_address;
			dated = false;
		} else if (count > 1 && (packet.kind != PACKET_TRACE_ON || has_address)) {
			return 0;
		}
	}
	return 0;
}

bool handover_find(const struct unit *unit, const uint8_t *bytes, size_t size,
		   struct handover *found)
{
	const struct parser parser = parser_for(unit);
	const uint8_t *end = bytes + size;

	/* Elements that wait for a commit may outlast an A-sync. */
	if (!unit_is_etmv4_or_ete(unit) || parser.refusal || parser.speculation_depth)
		return false;
	for (const uint8_t *at = bytes; (at = packet_find_sync(at, (size_t)(end - at))); at++) {
		size_t length = restatement(unit, at, (size_t)(end - at));

		if (length) {
			*found = (struct handover){(size_t)(at - bytes),
						   (size_t)(at - bytes) + length};
			return true;
		}
	}
	return false;
}
