#include "decode/callstack/turns.h"

#include "base/bytes.h"

enum { TIMESTAMP = 0x02, EXACT_MATCH = 0x90, SHORT_ADDRESS = 0x95, LONG_ADDRESS = 0x9a };
enum { LONG_ADDRESS_SIZE = 5, SKIP_MARGIN = 16 };
enum { FULL_ADDRESS = 0x9d, FULL_ADDRESS_SIZE = 9 };

#define HIGH_BITS UINT64_C(0x8080808080808080)

/* A state machine that finds the ends of plain packets with no branch to mispredict. A state is a
 * number of bits, and a byte's row holds at that shift the state that follows. */
enum { STATE_BITS = 6, STATE_MASK = (1 << STATE_BITS) - 1 };
enum scan_state {
	AT_HEADER = 0,
	ONE_LEFT = STATE_BITS,
	TWO_LEFT = 2 * STATE_BITS,
	THREE_LEFT = 3 * STATE_BITS,
	FOUR_LEFT = 4 * STATE_BITS,
	IN_SHORT_ADDRESS = 5 * STATE_BITS,
	IN_TIMESTAMP = 6 * STATE_BITS,
	NOT_PLAIN = 7 * STATE_BITS,
};

#define AFTER_HEADER(byte)                                                                         \
	((byte) >= FIRST_ATOM_HEADER ||                                                            \
			 ((byte) >= EXACT_MATCH && (byte) < EXACT_MATCH + ADDRESS_HISTORY)         \
		 ? AT_HEADER                                                                       \
	 : (byte) == SHORT_ADDRESS ? IN_SHORT_ADDRESS                                              \
	 : (byte) == LONG_ADDRESS  ? FOUR_LEFT                                                     \
	 : (byte) == TIMESTAMP	   ? IN_TIMESTAMP                                                  \
				   : NOT_PLAIN)
#define MOVE(from, to) ((uint64_t)(to) << (from))
#define ROW(byte)                                                                                  \
	(MOVE(AT_HEADER, AFTER_HEADER(byte)) | MOVE(TWO_LEFT, ONE_LEFT) |                          \
	 MOVE(THREE_LEFT, TWO_LEFT) | MOVE(FOUR_LEFT, THREE_LEFT) |                                \
	 MOVE(IN_SHORT_ADDRESS, (byte) / 0x80 * ONE_LEFT) |                                        \
	 MOVE(IN_TIMESTAMP, (byte) / 0x80 * IN_TIMESTAMP) | MOVE(NOT_PLAIN, NOT_PLAIN))
#define ROWS_4(byte) ROW(byte), ROW((byte) + 1), ROW((byte) + 2), ROW((byte) + 3)
#define ROWS_16(byte) ROWS_4(byte), ROWS_4((byte) + 4), ROWS_4((byte) + 8), ROWS_4((byte) + 12)
#define ROWS_64(byte)                                                                              \
	ROWS_16(byte), ROWS_16((byte) + 16), ROWS_16((byte) + 32), ROWS_16((byte) + 48)

static const uint64_t rows[256] = {ROWS_64(0), ROWS_64(64), ROWS_64(128), ROWS_64(192)};

/* The first header from `at` that is not plain, or `size` if there is none before the margin. */
static size_t find_unusual(const uint8_t *bytes, size_t size, size_t at)
{
	enum { GROUP = 8 };

	for (uint64_t state = AT_HEADER; size - at > GROUP + SKIP_MARGIN; at += GROUP) {
		uint64_t before = state;

#pragma GCC unroll 8
		for (size_t i = 0; i < GROUP; i++)
			state = rows[bytes[at + i]] >> (state & STATE_MASK);
		if ((state & STATE_MASK) != NOT_PLAIN)
			continue;
		while (((before = rows[bytes[at]] >> (before & STATE_MASK)) & STATE_MASK) !=
		       NOT_PLAIN)
			at++;
		return at;
	}
	return size;
}

/* Moves on to the next A-sync and Trace Info if only plain packets lie before them. The timestamps
 * among those do not matter, since the first after a Trace Info is whole. */
static size_t skip_to_sync(const uint8_t *bytes, size_t size, size_t from)
{
	static const uint8_t sync_and_info[] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01};
	size_t at = find_unusual(bytes, size, from);

	while (at < size && bytes[at] == FULL_ADDRESS)
		at = find_unusual(bytes, size, at + FULL_ADDRESS_SIZE);
	return at < size && memcmp(bytes + at, sync_and_info, sizeof sync_and_info) == 0 ? at
											 : from;
}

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
		else if (bytes[at] == FULL_ADDRESS)
			at += FULL_ADDRESS_SIZE;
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
	for (bool may_skip = true; *at < size;) {
		struct packet packet;

		if (scanner->parser.synced && scanner->dated && may_skip)
			*at = skip_to_sync(bytes, size, *at);
		if (scanner->parser.synced)
			*at = skip_flow(scanner, bytes, size, *at);
		*opening = parser_next(&scanner->parser, bytes + *at, size - *at, false, &packet);
		if (!*opening)
			break;
		*at += *opening;
		/* A failed search is not made again until it may end elsewhere. */
		may_skip = packet.kind != PACKET_TIMESTAMP && packet.kind != PACKET_CYCLE_COUNT;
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
