#include "decode/opencsd/packets.h"

#include "base/number.h"

enum { HEADER_EXTENSION = 0x00, HEADER_INSTRUMENTATION = 0x09, HEADER_IGNORE = 0x70 };
enum { HEADER_CONTEXT = 0x81, HEADER_ADDRESS_32_CONTEXT = 0x82 };
enum { CONTEXT_AFTER_ADDRESS_32 = 5, CONTEXT_AARCH64 = 0x10 };
enum { PACKET_SIZE_LIMIT = 40 }; /* OpenCSD would wait for ever for the end of a count */
enum { CYCLES_SIZE_LIMIT = 3, ETE_LAST_EXCEPTION = 31 };
enum { ADDRESS_IS_ALSO_TARGET = 2, INFO_HAS_DEPTH = 1 << 2, INFO_HAS_THRESHOLD = 1 << 3 };

/* The kinds that follow from OpenCSD's type alone. */
static const struct {
	ocsd_etmv4_i_pkt_type first, last;
	enum packet_kind kind;
} kinds[] = {
	{ETM4_PKT_I_ATOM_F6, ETM4_PKT_I_ATOM_F3, PACKET_ATOMS},
	{ETM4_PKT_I_ADDR_MATCH, ETM4_PKT_I_ADDR_L_64IS1, PACKET_ADDRESS},
	{ETM4_PKT_I_ADDR_CTXT_L_32IS0, ETM4_PKT_I_ADDR_CTXT_L_64IS1, PACKET_ADDRESS},
	{ETM4_PKT_I_CTXT, ETM4_PKT_I_CTXT, PACKET_CONTEXT},
	{ETM4_PKT_I_TRACE_INFO, ETM4_PKT_I_TRACE_INFO, PACKET_TRACE_INFO},
	{ETM4_PKT_I_TIMESTAMP, ETM4_PKT_I_TIMESTAMP, PACKET_TIMESTAMP},
	{ETM4_PKT_I_TRACE_ON, ETM4_PKT_I_TRACE_ON, PACKET_TRACE_ON},
	{ETM4_PKT_I_FUNC_RET, ETM4_PKT_I_FUNC_RET, PACKET_FUNCTION_RETURN},
	{ETM4_PKT_I_EXCEPT, ETM4_PKT_I_EXCEPT, PACKET_EXCEPTION},
	{ETE_PKT_I_PE_RESET, ETE_PKT_I_PE_RESET, PACKET_EXCEPTION},
	{ETM4_PKT_I_EXCEPT_RTN, ETM4_PKT_I_EXCEPT_RTN, PACKET_EXCEPTION_RETURN},
	{ETE_PKT_I_TRANS_ST, ETE_PKT_I_TRANS_ST, PACKET_TRANSACTION_START},
	{ETE_PKT_I_TRANS_COMMIT, ETE_PKT_I_TRANS_COMMIT, PACKET_TRANSACTION_COMMIT},
	{ETE_PKT_I_TRANS_FAIL, ETE_PKT_I_TRANS_FAIL, PACKET_TRANSACTION_FAIL},
	{ETM4_PKT_I_CCNT_F2, ETM4_PKT_I_CCNT_F3, PACKET_CYCLE_COUNT},
	{ETM4_PKT_I_COMMIT, ETM4_PKT_I_COMMIT, PACKET_COMMIT},
	{ETM4_PKT_I_MISPREDICT, ETM4_PKT_I_MISPREDICT, PACKET_MISPREDICT},
	{ETM4_PKT_I_CANCEL_F1, ETM4_PKT_I_CANCEL_F3, PACKET_CANCEL},
	{ETM4_PKT_I_EVENT, ETM4_PKT_I_EVENT, PACKET_EVENT},
	{ETE_PKT_I_TS_MARKER, ETE_PKT_I_TS_MARKER, PACKET_TIMESTAMP_MARKER},
	{ETM4_PKT_I_Q, ETM4_PKT_I_Q, PACKET_Q},
	{ETE_PKT_I_SRC_ADDR_MATCH, ETE_PKT_I_SRC_ADDR_L_64IS1, PACKET_SOURCE_ADDRESS},
};

static enum packet_kind kind_of(ocsd_etmv4_i_pkt_type type)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (type >= kinds[i].first && type <= kinds[i].last)
			return kinds[i].kind;
	return PACKET_BAD;
}

static void copy_address(struct packet *packet, const ocsd_etmv4_i_pkt *from)
{
	packet->has_address = true;
	packet->address = (from->v_addr.val & ~(uint64_t)1) | from->v_addr_ISA;
}

static void copy_context(struct packet *packet, const etmv4_context_t *from)
{
	packet->has_context = from->updated;
	packet->context = (struct packet_context){
		.context_id = from->ctxtID,
		.vmid = from->VMID,
		.level = from->EL,
		.aarch64 = from->SF,
		.secure = !from->NS,
		.has_context_id = from->updated_c,
		.has_vmid = from->updated_v,
	};
}

static void copy_atoms(struct packet *packet, const ocsd_pkt_atom *from)
{
	uint32_t end = UINT32_C(1) << from->num;

	packet->atoms = end | (from->En_bits & (end - 1));
}

static void copy_value(struct packet *packet, uint64_t value)
{
	packet->has_value = true;
	packet->value = value;
}

/* The size of a field that has seven bits in each byte. */
static unsigned field_size(const uint8_t *bytes, unsigned limit)
{
	unsigned size = 1;

	while (size < limit && bytes[size - 1] & 0x80)
		size++;
	return size;
}

/* No counter needs more than three bytes, and OpenCSD would drop the rest. */
static void copy_cycles(struct packet *packet, const ocsd_etmv4_i_pkt *from, const uint8_t *field)
{
	packet->has_cycles = true;
	packet->cycles = from->cycle_count;
	if (field && field_size(field, CYCLES_SIZE_LIMIT + 1) > CYCLES_SIZE_LIMIT)
		packet->kind = PACKET_BAD;
}

/* OpenCSD lets seven or eight bytes of timestamp clear the higher bits. */
static void copy_timestamp(struct opencsd_packets *packets, const ocsd_etmv4_i_pkt *from,
			   const uint8_t *bytes)
{
	unsigned size = field_size(bytes + 1, 9);
	uint64_t kept = size < 9 ? UINT64_MAX << 7 * size : 0;

	packets->framing->ticks = (packets->framing->ticks & kept) | (from->ts.timestamp & ~kept);
	copy_value(packets->out, packets->framing->ticks);
	if (bytes[0] & 1)
		copy_cycles(packets->out, from, bytes + 1 + size);
}

/* For format 2, OpenCSD looks in the wrong byte for whether commits count from 1 or from full. */
static void copy_cycle_count(struct opencsd_packets *packets, const ocsd_etmv4_i_pkt *from,
			     const uint8_t *bytes)
{
	enum { FROM_ONE = 0x0c, FROM_FULL = 0x0d, LONG_COUNT = 0x0e, UNKNOWN_COUNT = 0x0f };
	bool commits = packets->framing->commits_in_cycle_counts;
	struct packet *packet = packets->out;

	if (bytes[0] == LONG_COUNT)
		copy_cycles(packet, from,
			    bytes + 1 + (commits ? field_size(bytes + 1, PACKET_SIZE_LIMIT) : 0));
	else if (bytes[0] != UNKNOWN_COUNT)
		copy_cycles(packet, from, NULL);
	if (!commits)
		return;
	if (bytes[0] == FROM_ONE)
		packet->commit = (bytes[1] >> 4) + 1;
	else if (bytes[0] == FROM_FULL)
		packet->commit =
			max_u64(packets->framing->speculation_depth + (bytes[1] >> 4), 15) - 15;
	else
		packet->commit = from->commit_elements;
}

static void copy_fields(struct opencsd_packets *packets, const ocsd_etmv4_i_pkt *from,
			const uint8_t *bytes)
{
	struct packet *packet = packets->out;

	switch (packet->kind) {
	case PACKET_ATOMS:
		copy_atoms(packet, &from->atom);
		break;
	case PACKET_ADDRESS:
		copy_context(packet, &from->context);
		copy_address(packet, from);
		break;
	case PACKET_SOURCE_ADDRESS:
		copy_address(packet, from);
		break;
	case PACKET_CONTEXT:
		copy_context(packet, &from->context);
		break;
	case PACKET_EXCEPTION:
		copy_value(packet, from->type == ETE_PKT_I_PE_RESET
					   ? 0
					   : from->exception_info.exceptionType);
		packet->shares_target = from->exception_info.addr_interp == ADDRESS_IS_ALSO_TARGET;
		packet->ends_here = from->type == ETE_PKT_I_PE_RESET;
		if (packets->framing->ete && packet->value > ETE_LAST_EXCEPTION)
			packet->kind = PACKET_BAD;
		break;
	case PACKET_TRANSACTION_FAIL:
		copy_value(packet, bytes[1] >> 1 & 0x1f);
		break;
	case PACKET_Q:
		if (from->Q_pkt.addr_present)
			copy_address(packet, from);
		if (from->Q_pkt.count_present)
			copy_value(packet, from->Q_pkt.q_count);
		break;
	case PACKET_TRACE_INFO:
		if (bytes[1] & INFO_HAS_DEPTH)
			copy_value(packet, from->curr_spec_depth);
		packet->has_cycles = bytes[1] & INFO_HAS_THRESHOLD;
		packet->cycles = packet->has_cycles ? from->cc_threshold : 0;
		packets->framing->ticks = 0;
		break;
	case PACKET_TIMESTAMP:
		copy_timestamp(packets, from, bytes);
		break;
	case PACKET_CYCLE_COUNT:
		copy_cycle_count(packets, from, bytes);
		break;
	case PACKET_COMMIT:
		packet->commit = from->commit_elements;
		break;
	case PACKET_CANCEL:
	case PACKET_MISPREDICT:
		copy_atoms(packet, &from->atom);
		packet->cancel = from->cancel_elements;
		packet->mispredict = from->type != ETM4_PKT_I_CANCEL_F1;
		break;
	case PACKET_EVENT:
		copy_value(packet, from->event_val);
		break;
	default:
		break;
	}
}

static void take_packet(const void *self, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
			const void *parsed, uint32_t size, const uint8_t *bytes)
{
	struct opencsd_packets *packets = (struct opencsd_packets *)self;
	const ocsd_etmv4_i_pkt *from = parsed;

	(void)index;
	if (operation != OCSD_OP_DATA || !size || !packets->out)
		return;
	*packets->out = (struct packet){.kind = kind_of(from->type), .atoms = NO_ATOMS};
	copy_fields(packets, from, bytes);
	packets->complete = true;
}

bool opencsd_packets_open(struct opencsd_packets *packets, const struct unit *unit,
			  struct parser *framing)
{
	struct opencsd_listener listener = {.self = packets, .packet = take_packet};

	*packets = (struct opencsd_packets){.framing = framing};
	packets->tree = opencsd_tree_new(unit, &listener);
	return packets->tree;
}

void opencsd_packets_close(struct opencsd_packets *packets)
{
	opencsd_tree_free(packets->tree);
}

static size_t next_by_our_parser(struct opencsd_packets *packets, const uint8_t *bytes, size_t size,
				 bool last, struct packet *packet)
{
	bool was_synced = packets->framing->synced;
	size_t length = parser_next(packets->framing, bytes, size, last, packet), used;

	if (!was_synced && packets->framing->synced) {
		opencsd_tree_reset(packets->tree);
		opencsd_tree_feed(packets->tree, 0, bytes, length, &used);
	}
	return length;
}

/* One byte at a time, so that OpenCSD never runs on past a bad packet. */
static size_t next_by_opencsd(struct opencsd_packets *packets, const uint8_t *bytes, size_t size,
			      bool last, struct packet *packet)
{
	bool may_log = bytes[0] < FIRST_ATOM_HEADER, sound = true;
	size_t length = packets->fed, used;

	packets->out = packet;
	packets->complete = false;
	if (may_log)
		opencsd_lock();
	while (sound && !packets->complete && length < size) {
		sound = opencsd_tree_feed(packets->tree, 0, bytes + length, 1, &used);
		sound &= ++length < PACKET_SIZE_LIMIT;
	}
	if (may_log)
		opencsd_unlock();
	packets->out = NULL;
	packets->fed = 0;
	if (packets->complete)
		return length;
	*packet =
		(struct packet){.kind = sound ? PACKET_INCOMPLETE : PACKET_BAD, .atoms = NO_ATOMS};
	if (!sound || last)
		return length;
	packets->fed = length;
	return 0;
}

/* OpenCSD keeps the upper half of an address only if it has seen an AArch64 context since the last
 * Trace Info, and before the packet. So it is told of the state that counts. */
static void tell_state(struct opencsd_packets *packets, bool aarch64)
{
	const uint8_t context[] = {HEADER_CONTEXT, aarch64 ? CONTEXT_AARCH64 : 0};
	size_t used;

	packets->framing->aarch64 = aarch64;
	opencsd_tree_feed(packets->tree, 0, context, sizeof context, &used);
}

size_t opencsd_packets_next(struct opencsd_packets *packets, const uint8_t *bytes, size_t size,
			    bool last, struct packet *packet)
{
	if (!packets->framing->synced || bytes[0] == HEADER_EXTENSION ||
	    bytes[0] == HEADER_INSTRUMENTATION || bytes[0] == HEADER_IGNORE ||
	    (header_is_q(bytes[0]) && !packets->framing->has_q))
		return next_by_our_parser(packets, bytes, size, last, packet);
	if ((bytes[0] & ~1) == HEADER_ADDRESS_32_CONTEXT && !packets->fed) {
		if (size > CONTEXT_AFTER_ADDRESS_32)
			tell_state(packets, bytes[CONTEXT_AFTER_ADDRESS_32] & CONTEXT_AARCH64);
		else if (!last)
			return 0;
	}
	size = next_by_opencsd(packets, bytes, size, last, packet);
	if (packet->has_context)
		packets->framing->aarch64 = packet->context.aarch64;
	if (packet->kind == PACKET_TRACE_INFO)
		tell_state(packets, packets->framing->aarch64);
	return size;
}
