/* Reads what follows a packet's header. Only the packet parser uses this. */
#ifndef ARM_PACKET_PAYLOAD_H
#define ARM_PACKET_PAYLOAD_H

#include "arm/packet.h"
#include "base/bytes.h"

/* Seven bits a byte, lowest first. */
static inline uint32_t take_count(struct cursor *in, struct packet *packet)
{
	uint32_t value = 0;

	for (unsigned shift = 0; shift < 35; shift += 7) {
		uint32_t byte = cursor_u8(in);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	packet->kind = PACKET_BAD;
	return 0;
}

static inline uint64_t replace_low_bits(uint64_t old, uint64_t value, unsigned bits)
{
	return bits < 64 ? old >> bits << bits | value : value;
}

/* For headers 0x80 to 0xbf. */
void packet_take_addressing(const struct parser *parser, struct cursor *in, uint8_t header,
			    struct packet *packet);

#endif
