#include "decode/callstack/turns.h"

#include "base/bytes.h"

enum { TIMESTAMP = 0x02, EXACT_MATCH = 0x90, SHORT_ADDRESS = 0x95, LONG_ADDRESS = 0x9a };
enum { LONG_ADDRESS_SIZE = 5, SKIP_MARGIN = 16 };

#define HIGH_BITS UINT64_C(0x8080808080808080)

/* Takes a timestamp of one or two bytes, of which Linux records one for every few atoms. */
static size_t take_short_timestamp(const uint8_t *payload, uint64_t *ticks)
{
	uint64_t wide = payload[0] >> 7;
	uint64_t mask = 0x7f | (-wide & 0x3f80);

	*ticks = (*ticks & ~mask) | (((payload[0] & 0x7fU) | (uint64_t)payload[1] << 7) & mask);
	return 2 + wide;
}

/* Steps over the packets that make up most of a trace, and leaves at least a byte. */
static size_t skip_flow(struct turn_scanner *scanner, const uint8_t *bytes, size_t size, size_t at)
{
	uint64_t ticks = scanner->parser.ticks;

	while (size - at > SKIP_MARGIN) {
		uint64_t word = load_u64(bytes + at);
		uint64_t not_atoms = ~(word & word << 1) & HIGH_BITS;

		if (!not_atoms) {
			at += sizeof word;
			continue;
		}
		at += (size_t)__builtin_ctzll(not_atoms) / 8;
		if (bytes[at] == TIMESTAMP && scanner->dated &&
		    !(bytes[at + 1] & bytes[at + 2] & 0x80))
			at += take_short_timestamp(bytes + at + 1, &ticks);
		else if (bytes[at] == SHORT_ADDRESS)
			at += 2 + (bytes[at + 1] >> 7);
		else if (bytes[at] == LONG_ADDRESS)
			at += LONG_ADDRESS_SIZE;
		else if (bytes[at] >= EXACT_MATCH && bytes[at] < EXACT_MATCH + ADDRESS_HISTORY)
			at++;
		else
			break;
	}
	scanner->parser.ticks = ticks;
	return at;
}

static bool changes_context(struct turn_scanner *scanner, const struct packet_context *context)
{
	uint32_t context_id = context->has_context_id ? context->context_id : scanner->context_id;
	uint32_t vmid = context->has_vmid ? context->vmid : scanner->vmid;
	bool changes = context_id != scanner->context_id || vmid != scanner->vmid;

	scanner->context_id = context_id;
	scanner->vmid = vmid;
	return changes;
}

static bool opens_turn(struct turn_scanner *scanner, const struct packet *packet)
{
	bool restarts = packet->kind == PACKET_TRACE_ON && scanner->after_info;
	bool switches =
		changes_context(scanner, &packet->context) || packet->kind == PACKET_OVERFLOW;
	bool opens = scanner->dated ? switches || packet->kind == PACKET_TRACE_ON
				    : restarts && scanner->resumes;

	scanner->after_info = packet->kind == PACKET_TRACE_INFO;
	scanner->resumes = (opens || scanner->resumes) && !restarts && !switches;
	return opens;
}

bool turn_scanner_next(struct turn_scanner *scanner, const uint8_t *bytes, size_t size, size_t *at,
		       size_t *opening)
{
	while (*at < size) {
		struct packet packet;

		if (scanner->parser.synced)
			*at = skip_flow(scanner, bytes, size, *at);
		*opening = parser_next(&scanner->parser, bytes + *at, size - *at, false, &packet);
		if (!*opening)
			break;
		*at += *opening;
		if (packet.kind == PACKET_BAD)
			scanner->parser.synced = false;
		if (packet.kind == PACKET_TIMESTAMP && packet.value && !scanner->dated) {
			scanner->dated = true;
			scanner->ticks = packet.value;
		}
		if (opens_turn(scanner, &packet)) {
			scanner->dated = false;
			return true;
		}
	}
	return false;
}
