#include "arm/packet.h"

#include "arm/packet_payload.h"
#include "arm/registers.h"
#include "base/number.h"

enum { SYNC_ZEROS = 11, SYNC_SIZE = 12, HEADER_IGNORE = 0x70 };
enum { ETE_RESET = 0x00, ETE_TRANSACTION_FAIL = 0x18 };

#define ATOMS(count, bits) (UINT32_C(1) << (count) | (bits))
/* Format 6: three or more E, then one atom of either kind. */
#define RUN(extra, last)                                                                           \
	ATOMS((extra) + 4, ((UINT32_C(8) << (extra)) - 1) | (last) << ((extra) + 3))
#define RUNS_7(first, last)                                                                        \
	RUN(first, last), RUN((first) + 1, last), RUN((first) + 2, last), RUN((first) + 3, last),  \
		RUN((first) + 4, last), RUN((first) + 5, last), RUN((first) + 6, last)

/* clang-format off */
const uint32_t packet_atoms[] = {
	/* c0 */ RUNS_7(0, 1), RUNS_7(7, 1), RUNS_7(14, 1),
	/* d5 */ ATOMS(5, 0x00), ATOMS(5, 0x0a), ATOMS(5, 0x15),
	/* d8 */ ATOMS(2, 0), ATOMS(2, 1), ATOMS(2, 2), ATOMS(2, 3),
	/* dc */ ATOMS(4, 0xe), ATOMS(4, 0x0), ATOMS(4, 0xa), ATOMS(4, 0x5),
	/* e0 */ RUNS_7(0, 0), RUNS_7(7, 0), RUNS_7(14, 0),
	/* f5 */ ATOMS(5, 0x1e), ATOMS(1, 0), ATOMS(1, 1),
	/* f8 */ ATOMS(3, 0), ATOMS(3, 1), ATOMS(3, 2), ATOMS(3, 3),
	/* fc */ ATOMS(3, 4), ATOMS(3, 5), ATOMS(3, 6), ATOMS(3, 7),
};
/* clang-format on */

const char *packet_name(enum packet_kind kind)
{
	static const char *const names[] = {
		"atoms",
		"address",
		"context",
		"exception",
		"exception_return",
		"function_return",
		"source_address",
		"q",
		"sync",
		"trace_info",
		"trace_on",
		"timestamp",
		"timestamp_marker",
		"cycle_count",
		"commit",
		"cancel",
		"mispredict",
		"discard",
		"overflow",
		"transaction_start",
		"transaction_commit",
		"transaction_fail",
		"instrumentation",
		"event",
		"ignore",
		"bad",
		"unsynced",
		"padding",
		"incomplete",
	};

	_Static_assert(COUNT_OF(names) == PACKET_INCOMPLETE + 1, "a name for each kind");
	return names[kind];
}

/* Some recorders call every unit that has a DEVARCH an ETE, so that register decides. */
static uint8_t version_of(const struct unit *unit)
{
	if (unit->devarch)
		return (uint8_t)(register_field(unit->devarch, TRCDEVARCH_ARCHVER) << 4 |
				 register_field(unit->devarch, TRCDEVARCH_REVISION));
	if (unit->protocol == PROTOCOL_ETE)
		return ETE_V1_0;
	return (uint8_t)register_field(unit->idr1, TRCIDR1_TRCARCHMAJ | TRCIDR1_TRCARCHMIN);
}

/* ETE has neither kind of trace. */
static const char *etmv4_refusal(const struct unit *unit)
{
	if (unit->configr & TRCCONFIGR_INSTP0 & unit->idr0 & TRCIDR0_INSTP0)
		return "loads and stores are traced";
	if (unit->configr & TRCCONFIGR_COND && unit->idr0 & TRCIDR0_TRCCOND)
		return "conditional instructions are traced";
	return NULL;
}

struct parser parser_for(const struct unit *unit)
{
	uint8_t version = version_of(unit);
	bool ete = unit->protocol == PROTOCOL_ETE && version >> 4 != ETM_V4_0 >> 4;

	return (struct parser){
		.refusal = ete ? NULL : etmv4_refusal(unit),
		.ete = ete,
		.m_profile = unit->profile == 'M',
		.commits_in_cycle_counts = !(unit->idr0 & TRCIDR0_COMMOPT),
		.has_q = unit->idr0 & TRCIDR0_QSUPP,
		.wfx_is_p0 = unit->idr2 & TRCIDR2_WFXMODE && version >= ETM_V4_3,
		.version = version,
		.context_id_size = (uint8_t)min_u64(register_field(unit->idr2, TRCIDR2_CIDSIZE), 4),
		.vmid_size = (uint8_t)min_u64(register_field(unit->idr2, TRCIDR2_VMIDSIZE), 4),
		.speculation_depth = unit->idr8,
	};
}

static void take_trace_info(struct cursor *in, struct packet *packet)
{
	enum { SPECULATION = 2, THRESHOLD = 3, SECTIONS = 5 };
	uint32_t sections[SECTIONS] = {0};
	uint32_t present;

	packet->kind = PACKET_TRACE_INFO;
	present = take_count(in, packet);
	for (unsigned i = 0; i < SECTIONS; i++)
		if (present >> i & 1)
			sections[i] = take_count(in, packet);
	packet->value = sections[SPECULATION];
	packet->has_value = present >> SPECULATION & 1;
	packet->cycles = sections[THRESHOLD];
	packet->has_cycles = present >> THRESHOLD & 1;
}

static void take_timestamp(const struct parser *parser, struct cursor *in, uint8_t header,
			   struct packet *packet)
{
	uint64_t value = 0;
	unsigned bits = 0;
	uint64_t byte;

	do {
		byte = cursor_u8(in);
		value |= (bits < 56 ? byte & 0x7f : byte) << bits;
		bits += bits < 56 ? 7 : 8;
	} while (byte & 0x80 && bits < 64);
	packet->kind = PACKET_TIMESTAMP;
	packet->value = replace_low_bits(parser->ticks, value, bits);
	packet->has_value = true;
	packet->has_cycles = header & 1;
	if (packet->has_cycles)
		packet->cycles = take_count(in, packet);
}

static void take_exception(const struct parser *parser, struct cursor *in, struct packet *packet)
{
	uint8_t info = cursor_u8(in);

	packet->kind = PACKET_EXCEPTION;
	packet->value = info >> 1 & 0x1f;
	packet->has_value = true;
	packet->shares_target = (info & 0x41) == 0x40;
	packet->ends_here = parser->ete &&
			    (packet->value == ETE_RESET || packet->value == ETE_TRANSACTION_FAIL);
	if (packet->ends_here) {
		cursor_u8(in);
		if (packet->value == ETE_TRANSACTION_FAIL)
			packet->kind = PACKET_TRANSACTION_FAIL;
	} else if (info & 0x80) {
		packet->value |= (uint64_t)(cursor_u8(in) & 0x1f) << 5;
	}
}

static void take_cycle_count(const struct parser *parser, struct cursor *in, uint8_t header,
			     struct packet *packet)
{
	uint32_t commit = 0;

	packet->kind = PACKET_CYCLE_COUNT;
	packet->has_cycles = header != 0x0f;
	if (header >= 0x10) {
		commit = (header >> 2 & 3) + 1U;
		packet->cycles = header & 3;
	} else if (header <= 0x0d) {
		uint32_t byte = cursor_u8(in);
		uint32_t from_full = parser->speculation_depth + (byte >> 4);

		commit = header & 1 ? (uint32_t)max_u64(from_full, 15) - 15 : (byte >> 4) + 1;
		packet->cycles = byte & 0xf;
	} else {
		commit = parser->commits_in_cycle_counts ? take_count(in, packet) : 0;
		packet->cycles = packet->has_cycles ? take_count(in, packet) : 0;
	}
	packet->cycles += parser->cycle_threshold;
	packet->commit = parser->commits_in_cycle_counts ? commit : 0;
}

/* Headers 0x2d to 0x3f. */
static void take_speculation(struct cursor *in, uint8_t header, struct packet *packet)
{
	static const uint32_t leading[] = {NO_ATOMS, ATOMS(1, 1), ATOMS(2, 3), ATOMS(1, 0)};

	packet->kind = PACKET_CANCEL;
	packet->mispredict = header >= 0x2f;
	if (header == 0x2d) {
		packet->kind = PACKET_COMMIT;
		packet->commit = take_count(in, packet);
	} else if (header <= 0x2f) {
		packet->cancel = take_count(in, packet);
	} else if (header <= 0x37) {
		packet->atoms = leading[header & 3];
		packet->cancel = header >> 2 & 1;
		packet->kind = packet->cancel ? PACKET_CANCEL : PACKET_MISPREDICT;
	} else {
		packet->atoms = leading[header & 1];
		packet->cancel = (header >> 1 & 3) + 2U;
	}
}

/* The packets that are only a header. */
static enum packet_kind bare_kind(const struct parser *parser, uint8_t header)
{
	if (header == 0x04)
		return PACKET_TRACE_ON;
	if (header == 0x05 && parser->m_profile)
		return PACKET_FUNCTION_RETURN;
	if (header == 0x07 && !parser->ete)
		return PACKET_EXCEPTION_RETURN;
	if ((header == 0x0a || header == 0x0b) && parser->ete)
		return header & 1 ? PACKET_TRANSACTION_COMMIT : PACKET_TRANSACTION_START;
	return header == HEADER_IGNORE ? PACKET_IGNORE : PACKET_BAD;
}

static void take_packet(const struct parser *parser, struct cursor *in, struct packet *packet)
{
	uint8_t header = cursor_u8(in);

	if (header >= 0x80) {
		packet_take_addressing(parser, in, header, packet);
	} else if (header > HEADER_IGNORE) {
		packet->kind = PACKET_EVENT;
		packet->value = header & 0xf;
		packet->has_value = true;
	} else if (header >= 0x2d && header <= 0x3f) {
		take_speculation(in, header, packet);
	} else if (header >= 0x0c && header <= 0x1f) {
		take_cycle_count(parser, in, header, packet);
	} else if (header == 0x09 && parser->ete) {
		packet->kind = PACKET_INSTRUMENTATION;
		cursor_u8(in); /* the exception level */
		packet->value = cursor_u64(in);
		packet->has_value = true;
	} else if (header == 0x06) {
		take_exception(parser, in, packet);
	} else if (header == 0x02 || header == 0x03) {
		take_timestamp(parser, in, header, packet);
	} else if (header == 0x01) {
		take_trace_info(in, packet);
	} else {
		packet->kind = bare_kind(parser, header);
	}
}

static void remember(struct parser *parser, const struct packet *packet)
{
	/* An exception without an address counts as one at 0. */
	if (packet->has_address || packet->ends_here) {
		parser->history[2] = parser->history[1];
		parser->history[1] = parser->history[0];
		parser->history[0] = packet->address;
	}
	if (packet->has_context)
		parser->aarch64 = packet->context.aarch64;
	if (packet->kind == PACKET_TIMESTAMP)
		parser->ticks = packet->value;
	if (packet->kind == PACKET_TRACE_INFO) {
		memset(parser->history, 0, sizeof parser->history);
		parser->ticks = 0;
		parser->cycle_threshold = packet->cycles;
	}
}

/* A-sync, Discard, Overflow, or the zeros with which sinks fill up a buffer. */
static size_t take_zeros(const uint8_t *bytes, size_t size, bool last, struct packet *packet)
{
	size_t zeros = 0;

	while (zeros < size && !bytes[zeros])
		zeros++;
	packet->kind = PACKET_PADDING;
	if (zeros == size && last)
		return size;
	if (zeros > SYNC_ZEROS)
		return zeros - SYNC_ZEROS;
	if (zeros == size)
		return 0;
	if (zeros == SYNC_ZEROS && bytes[zeros] == 0x80)
		packet->kind = PACKET_SYNC;
	else if (zeros == 1 && (bytes[1] == 0x03 || bytes[1] == 0x05))
		packet->kind = bytes[1] == 0x03 ? PACKET_DISCARD : PACKET_OVERFLOW;
	else
		packet->kind = PACKET_BAD;
	return zeros + 1;
}

const uint8_t *packet_find_sync(const uint8_t *bytes, size_t size)
{
	static const uint8_t sync[SYNC_SIZE] = {[SYNC_ZEROS] = 0x80};

	return memmem(bytes, size, sync, sizeof sync);
}

static size_t seek_sync(struct parser *parser, const uint8_t *bytes, size_t size, bool last,
			struct packet *packet)
{
	const uint8_t *found = packet_find_sync(bytes, size);
	size_t skipped =
		found ? (size_t)(found - bytes) : size - (last ? 0 : min_u64(size, SYNC_ZEROS));

	if (found == bytes) {
		parser->synced = true;
		packet->kind = PACKET_SYNC;
		return SYNC_SIZE;
	}
	packet->kind = PACKET_PADDING;
	for (size_t i = 0; i < skipped && packet->kind == PACKET_PADDING; i++)
		if (bytes[i] && bytes[i] != HEADER_IGNORE)
			packet->kind = PACKET_UNSYNCED;
	return skipped;
}

size_t parser_next(struct parser *parser, const uint8_t *bytes, size_t size, bool last,
		   struct packet *packet)
{
	struct cursor in = {bytes, size, false};

	*packet = (struct packet){.kind = PACKET_ATOMS, .atoms = NO_ATOMS};
	if (!parser->synced)
		return seek_sync(parser, bytes, size, last, packet);
	if (bytes[0] >= FIRST_ATOM_HEADER) {
		packet->atoms = packet_atoms[bytes[0] - FIRST_ATOM_HEADER];
		return 1;
	}
	if (!bytes[0])
		return take_zeros(bytes, size, last, packet);
	take_packet(parser, &in, packet);
	if (in.overrun) {
		*packet = (struct packet){.kind = PACKET_INCOMPLETE, .atoms = NO_ATOMS};
		return last ? size : 0;
	}
	remember(parser, packet);
	return size - in.left;
}
