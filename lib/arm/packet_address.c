/* The packets that carry an address or a context. */
#include "arm/packet_payload.h"
#include "arm/registers.h"

static void take_short_address(const struct parser *parser, struct cursor *in, bool thumb,
			       struct packet *packet)
{
	unsigned bits = thumb ? 8 : 9;
	uint64_t first = cursor_u8(in);
	uint64_t value = (first & 0x7f) << (bits - 7) | thumb;

	if (first & 0x80) {
		value |= (uint64_t)cursor_u8(in) << bits;
		bits += 8;
	}
	packet->address = replace_low_bits(parser->history[0], value, bits);
	packet->has_address = true;
}

static void take_long_address(const struct parser *parser, struct cursor *in, bool thumb,
			      size_t size, struct packet *packet)
{
	uint64_t bytes = cursor_number(in, size);
	uint64_t low = thumb ? (bytes & 0x7f) << 1 | (bytes & 0xff00) | 1
			     : (bytes & 0x7f) << 2 | (bytes & 0x7f00) << 1;

	packet->address = replace_low_bits(parser->history[0], replace_low_bits(bytes, low, 16),
					   8 * (unsigned)size);
	packet->has_address = true;
}

static void take_context(const struct parser *parser, struct cursor *in, struct packet *packet)
{
	uint8_t info = cursor_u8(in);
	struct packet_context *context = &packet->context;

	packet->has_context = true;
	context->level = info & 3;
	context->aarch64 = info & 0x10;
	context->secure = !(info & 0x20);
	context->has_vmid = info & 0x40 && parser->vmid_size;
	context->has_context_id = info & 0x80 && parser->context_id_size;
	if (context->has_vmid)
		context->vmid = (uint32_t)cursor_number(in, parser->vmid_size);
	if (context->has_context_id)
		context->context_id = (uint32_t)cursor_number(in, parser->context_id_size);
}

/* How the low four bits of a header give an address. */
enum form { NONE, MATCH, SHORT, SHORT_T32, LONG, LONG_T32, FULL, FULL_T32 };

static void take_address(const struct parser *parser, struct cursor *in, enum form form,
			 uint8_t header, bool with_context, struct packet *packet)
{
	if (form == MATCH) {
		packet->address = parser->history[header & 3];
		packet->has_address = true;
	} else if (form == SHORT || form == SHORT_T32) {
		take_short_address(parser, in, form == SHORT_T32, packet);
	} else if (form != NONE) {
		take_long_address(parser, in, form == LONG_T32 || form == FULL_T32,
				  form >= FULL ? 8 : 4, packet);
	} else {
		packet->kind = PACKET_BAD;
		return;
	}
	if (with_context)
		take_context(parser, in, packet);
	if ((form == LONG || form == LONG_T32) &&
	    !(with_context ? packet->context.aarch64 : parser->aarch64))
		packet->address &= UINT32_MAX;
}

static const enum form target_forms[16] = {
	MATCH, MATCH, MATCH, [5] = SHORT, SHORT_T32, [0xa] = LONG, LONG_T32, [0xd] = FULL, FULL_T32,
};

static void take_q(const struct parser *parser, struct cursor *in, uint8_t header,
		   struct packet *packet)
{
	unsigned type = header & 0xf;

	/* From a unit that writes none it is damage, which would count a range if it were believed.
	 */
	packet->kind = parser->has_q ? PACKET_Q : PACKET_BAD;
	if (type == 0xf || !parser->has_q)
		return;
	if (type != 0xc)
		take_address(parser, in, type < 0xc ? target_forms[type] : NONE, header, false,
			     packet);
	if (packet->kind == PACKET_Q) {
		packet->value = take_count(in, packet);
		packet->has_value = true;
	}
}

void packet_take_addressing(const struct parser *parser, struct cursor *in, uint8_t header,
			    struct packet *packet)
{
	static const enum form context_forms[16] = {[2] = LONG, LONG_T32, [5] = FULL, FULL_T32};
	static const enum form source_forms[16] = {
		MATCH, MATCH, MATCH, [4] = SHORT, SHORT_T32, LONG, LONG_T32, FULL, FULL_T32,
	};

	packet->kind = PACKET_ADDRESS;
	if (header >> 4 == 0x9) {
		take_address(parser, in, target_forms[header & 0xf], header, false, packet);
	} else if (header == 0x80 || header == 0x81) {
		packet->kind = PACKET_CONTEXT;
		if (header & 1)
			take_context(parser, in, packet);
	} else if (header == 0x88) {
		packet->kind = parser->version >= ETM_V4_6 ? PACKET_TIMESTAMP_MARKER : PACKET_BAD;
	} else if (header >> 4 == 0x8) {
		take_address(parser, in, context_forms[header & 0xf], header, true, packet);
	} else if (header_is_q(header)) {
		take_q(parser, in, header, packet);
	} else {
		packet->kind = PACKET_SOURCE_ADDRESS;
		take_address(parser, in, parser->ete ? source_forms[header & 0xf] : NONE, header,
			     false, packet);
	}
}
