#include "decode/opencsd/etmv3_ptm_packets.h"

#include <opencsd/c_api/opencsd_c_api.h>

enum { SYNC_ZEROS = 5, SYNC_END = 0x80 };

static const enum packet_kind etmv3_kinds[] = {
	[ETM3_PKT_NOTSYNC] = PACKET_UNSYNCED,
	[ETM3_PKT_INCOMPLETE_EOT] = PACKET_INCOMPLETE,
	[ETM3_PKT_BRANCH_ADDRESS] = PACKET_ADDRESS,
	[ETM3_PKT_A_SYNC] = PACKET_SYNC,
	[ETM3_PKT_CYCLE_COUNT] = PACKET_CYCLE_COUNT,
	[ETM3_PKT_I_SYNC] = PACKET_TRACE_INFO,
	[ETM3_PKT_I_SYNC_CYCLE] = PACKET_TRACE_INFO,
	[ETM3_PKT_TRIGGER] = PACKET_EVENT,
	[ETM3_PKT_IGNORE] = PACKET_IGNORE,
	[ETM3_PKT_CONTEXT_ID] = PACKET_CONTEXT,
	[ETM3_PKT_VMID] = PACKET_CONTEXT,
	[ETM3_PKT_EXCEPTION_ENTRY] = PACKET_EXCEPTION,
	[ETM3_PKT_EXCEPTION_EXIT] = PACKET_EXCEPTION_RETURN,
	[ETM3_PKT_TIMESTAMP] = PACKET_TIMESTAMP,
};

static const enum packet_kind ptm_kinds[] = {
	[PTM_PKT_NOTSYNC] = PACKET_UNSYNCED,
	[PTM_PKT_INCOMPLETE_EOT] = PACKET_INCOMPLETE,
	[PTM_PKT_BRANCH_ADDRESS] = PACKET_ADDRESS,
	[PTM_PKT_A_SYNC] = PACKET_SYNC,
	[PTM_PKT_I_SYNC] = PACKET_TRACE_INFO,
	[PTM_PKT_TRIGGER] = PACKET_EVENT,
	[PTM_PKT_WPOINT_UPDATE] = PACKET_SOURCE_ADDRESS,
	[PTM_PKT_IGNORE] = PACKET_IGNORE,
	[PTM_PKT_CONTEXT_ID] = PACKET_CONTEXT,
	[PTM_PKT_VMID] = PACKET_CONTEXT,
	[PTM_PKT_TIMESTAMP] = PACKET_TIMESTAMP,
	[PTM_PKT_EXCEPTION_RET] = PACKET_EXCEPTION_RETURN,
};

/* What the two protocols' packets have in common. */
struct fields {
	enum packet_kind kind;
	uint64_t address, ticks;
	ocsd_isa isa;
	ocsd_pkt_atom atoms;
	bool has_exception;
	uint32_t exception;
	struct packet_context context;
};

/* A hole in a table reads as PACKET_ATOMS, which only `atoms` is. */
static enum packet_kind kind_in(const enum packet_kind *kinds, size_t count, size_t type,
				size_t atoms)
{
	if (type == atoms)
		return PACKET_ATOMS;
	return type < count && kinds[type] != PACKET_ATOMS ? kinds[type] : PACKET_BAD;
}

#define FIELDS_OF(from, type, kinds, atoms_type)                                                   \
	((struct fields){                                                                          \
		kind_in(kinds, COUNT_OF(kinds), type, atoms_type),                                 \
		(from)->addr.val,                                                                  \
		(from)->timestamp,                                                                 \
		(from)->curr_isa,                                                                  \
		(from)->atom,                                                                      \
		(from)->exception.bits.present,                                                    \
		(from)->exception.number,                                                          \
		{.context_id = (from)->context.ctxtID,                                             \
		 .vmid = (from)->context.VMID,                                                     \
		 .level = (from)->context.curr_Hyp ? 2 : 0,                                        \
		 .secure = !(from)->context.curr_NS,                                               \
		 .has_context_id = (from)->context.updated_c,                                      \
		 .has_vmid = (from)->context.updated_v},                                           \
	})

/* A bad ETMv3 packet keeps the type that its header gave it. */
static size_t etmv3_type(const ocsd_etmv3_pkt *packet)
{
	return packet->err_type == ETM3_PKT_NOERROR ? packet->type : packet->err_type;
}

static bool all_zeros(const uint8_t *bytes, size_t size)
{
	while (size && !bytes[size - 1])
		size--;
	return !size;
}

/* OpenCSD takes any run of zeros, however it ends, for an A-sync. */
static bool is_sync(const uint8_t *bytes, size_t size)
{
	return size > SYNC_ZEROS && bytes[size - 1] == SYNC_END;
}

static void add_etmv3_fields(struct packet *packet, const ocsd_etmv3_pkt *from,
			     const uint8_t *bytes, size_t size)
{
	packet->has_cycles = from->cycle_count && packet->kind != PACKET_TIMESTAMP;
	packet->cycles = from->cycle_count;
	if (packet->kind == PACKET_SYNC && !is_sync(bytes, size))
		packet->kind = all_zeros(bytes, size) ? PACKET_PADDING : PACKET_BAD;
	if (packet->kind == PACKET_TRACE_INFO) {
		packet->value = from->isync_info.reason;
		packet->has_address &= !from->isync_info.has_LSipAddress;
	}
	if (packet->kind == PACKET_EXCEPTION && packet->has_value) {
		packet->cancel = from->exception.bits.cancel;
		packet->has_context = from->context.updated;
		packet->has_value = packet->value; /* 0 is only a change of state */
		packet->kind = packet->value ? PACKET_EXCEPTION : PACKET_ADDRESS;
	}
}

struct packet etmv3_ptm_packet(const struct unit *unit, const void *parsed, const uint8_t *bytes,
			       size_t size, bool at_end)
{
	const ocsd_etmv3_pkt *etmv3 = parsed;
	const ocsd_ptm_pkt *ptm = parsed;
	struct fields from =
		unit->protocol == PROTOCOL_PTM
			? FIELDS_OF(ptm, ptm->type, ptm_kinds, PTM_PKT_ATOM)
			: FIELDS_OF(etmv3, etmv3_type(etmv3), etmv3_kinds, ETM3_PKT_P_HDR);
	enum packet_kind kind =
		at_end && from.kind != PACKET_UNSYNCED ? PACKET_INCOMPLETE : from.kind;
	/* While it seeks a PTM A-sync, OpenCSD may pass a pointer outside what it was fed. */
	bool has_bytes = unit->protocol != PROTOCOL_PTM || kind != PACKET_UNSYNCED;
	struct packet packet = {
		.kind = kind,
		.atoms = NO_ATOMS,
		.address = (uint32_t)from.address | (from.isa != ocsd_isa_arm),
		.has_address = from.isa != ocsd_isa_jazelle &&
			       (kind == PACKET_ADDRESS || kind == PACKET_SOURCE_ADDRESS ||
				kind == PACKET_TRACE_INFO),
		.has_context = kind == PACKET_CONTEXT || kind == PACKET_TRACE_INFO,
		.context = from.context,
	};

	if (kind == PACKET_ATOMS) {
		packet.atoms <<= from.atoms.num;
		packet.atoms |= from.atoms.En_bits & (packet.atoms - 1);
	} else if (kind == PACKET_TIMESTAMP) {
		packet.has_value = true;
		packet.value = from.ticks;
	} else if (kind == PACKET_ADDRESS && from.has_exception) {
		packet.kind = PACKET_EXCEPTION;
		packet.has_value = true;
		packet.value = from.exception;
	} else if (kind >= PACKET_UNSYNCED && has_bytes && all_zeros(bytes, size)) {
		packet.kind = PACKET_PADDING;
	}
	if (unit->protocol == PROTOCOL_ETMV3 && kind < PACKET_BAD)
		add_etmv3_fields(&packet, etmv3, bytes, size);
	return packet;
}
