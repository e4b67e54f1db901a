#include "decode/opencsd/etmv4.h"

#include "arm/registers.h"
#include "base/number.h"
#include "decode/lookahead.h"
#include "decode/opencsd/packets.h"
#include "decode/opencsd/pending.h"

struct etmv4_decoder {
	struct trace_stream *trace;
	struct opencsd_packets packets;
	struct pending pending;
	struct follower follower;
	const char *refusal;   /* why none of the trace stream can be decoded */
	bool informed;	       /* a Trace Info has come since the last loss */
	struct packet partial; /* an exception or a Q whose address comes next, or PACKET_IGNORE */

	const uint8_t *at, *end; /* what is not parsed yet */
	bool peeked;
	uint64_t next_ticks;
};

static const char *refusal_for(const struct unit *unit)
{
	if (parser_for(unit).ete)
		return NULL;
	if (unit->configr & unit->idr0 & TRCCONFIGR_INSTP0)
		return "loads and stores are traced";
	if (unit->configr & TRCCONFIGR_COND && unit->idr0 & TRCIDR0_TRCCOND)
		return "conditional instructions are traced";
	return NULL;
}

static uint64_t peek_timestamp(void *self)
{
	struct etmv4_decoder *decoder = self;

	if (!decoder->peeked)
		decoder->next_ticks =
			lookahead_ticks(decoder->packets.framing, decoder->at, decoder->end);
	decoder->peeked = true;
	return decoder->next_ticks;
}

static void *open_decoder(void *shared, struct trace_stream *trace)
{
	struct etmv4_decoder *decoder = must_calloc(1, sizeof *decoder);

	(void)shared;
	decoder->trace = trace;
	decoder->follower.path = path_new(trace);
	decoder->pending.follower = &decoder->follower;
	decoder->partial.kind = PACKET_IGNORE;
	decoder->refusal = refusal_for(&trace->unit);
	if (!decoder->refusal && !opencsd_packets_open(&decoder->packets, &trace->unit))
		decoder->refusal = "OpenCSD refuses the unit's registers";
	trace->peek_timestamp = peek_timestamp;
	trace->decoder = decoder;
	return decoder;
}

static void close_decoder(void *self)
{
	struct etmv4_decoder *decoder = self;

	decoder->trace->peek_timestamp = NULL;
	opencsd_packets_close(&decoder->packets);
	path_free(&decoder->follower.path);
	VEC_FREE(&decoder->pending.queue);
	free(decoder);
}

static void break_off(struct etmv4_decoder *decoder, uint64_t position, enum gap_reason reason,
		      const char *detail)
{
	if (!decoder->informed)
		return;
	pending_discard(&decoder->pending);
	follower_break(&decoder->follower, position, reason, detail);
	decoder->informed = false;
	decoder->partial.kind = PACKET_IGNORE;
}

static void pass_on(struct etmv4_decoder *decoder, const struct packet *packet)
{
	const char *problem = pending_take(&decoder->pending, packet);

	if (problem)
		break_off(decoder, packet->position, GAP_BAD_PACKET, problem);
}

static bool steers(enum packet_kind kind)
{
	switch (kind) {
	case PACKET_SYNC:
	case PACKET_PADDING:
	case PACKET_IGNORE:
	case PACKET_EVENT:
	case PACKET_TIMESTAMP:
	case PACKET_TIMESTAMP_MARKER:
	case PACKET_CYCLE_COUNT:
		return false;
	default:
		return true;
	}
}

/* True if the packet is used up as a part of the exception or Q before it. */
static bool continues_partial(struct etmv4_decoder *decoder, const struct packet *packet)
{
	bool address_unknown = packet->kind == PACKET_IGNORE && decoder->packets.framing.ete;
	struct packet whole;

	if (decoder->partial.kind == PACKET_IGNORE || !(steers(packet->kind) || address_unknown))
		return false;
	if (packet->has_context) {
		decoder->partial.has_context = true;
		decoder->partial.context = packet->context;
	}
	if (packet->kind == PACKET_CONTEXT)
		return true;
	whole = decoder->partial;
	whole.has_address = packet->kind == PACKET_ADDRESS;
	whole.address = packet->address;
	decoder->partial.kind = PACKET_IGNORE;
	if (whole.kind == PACKET_EXCEPTION && !whole.has_address && !address_unknown)
		break_off(decoder, whole.position, GAP_BAD_PACKET, "an exception has no address");
	else
		pass_on(decoder, &whole);
	return whole.has_address;
}

static void take_uninformed(struct etmv4_decoder *decoder, const struct packet *packet)
{
	if (packet->kind == PACKET_TRACE_INFO) {
		decoder->informed = true;
		decoder->follower.lost = false;
		decoder->pending.unseen = min_u64(packet->value, decoder->trace->unit.idr8);
	} else if (packet->kind == PACKET_SYNC) {
		trace_stream_end_gap(decoder->trace, packet->position);
	} else if (steers(packet->kind) && !decoder->trace->open_gap) {
		trace_stream_gap(decoder->trace, packet->position, GAP_NO_SYNC, NULL, NULL);
	}
}

static void take(struct etmv4_decoder *decoder, const struct packet *packet)
{
	enum packet_kind kind = packet->kind;

	if (kind == PACKET_BAD) {
		decoder->packets.framing.synced = false;
		break_off(decoder, packet->position, GAP_BAD_PACKET, NULL);
	} else if (kind == PACKET_OVERFLOW) {
		break_off(decoder, packet->position, GAP_OVERFLOW, NULL);
	} else if (kind == PACKET_INCOMPLETE) {
		break_off(decoder, packet->position, GAP_TRUNCATED, "a chunk ends inside a packet");
	}
	if (continues_partial(decoder, packet))
		return;
	if (!decoder->informed) {
		take_uninformed(decoder, packet);
	} else if (kind == PACKET_EXCEPTION ? !packet->ends_here
					    : kind == PACKET_Q && !packet->has_address) {
		decoder->partial = *packet;
	} else {
		pass_on(decoder, packet);
	}
}

static void finish(struct etmv4_decoder *decoder, uint64_t position)
{
	if (decoder->partial.kind != PACKET_IGNORE)
		break_off(decoder, position, GAP_TRUNCATED, "a chunk ends inside a packet");
	if (decoder->pending.elements)
		break_off(decoder, position, GAP_TRUNCATED,
			  "a chunk ends with uncommitted elements");
	follower_stop(&decoder->follower, position);
}

static size_t feed(void *self, const uint8_t *bytes, size_t size, uint64_t position, bool last)
{
	struct etmv4_decoder *decoder = self;
	size_t done = 0;

	if (decoder->refusal)
		return trace_stream_refuse(decoder->trace, position, size, decoder->refusal);
	decoder->peeked = false;
	decoder->at = bytes;
	decoder->end = bytes + size;
	while (done < lookahead_usable(decoder->trace, size, last)) {
		struct packet packet;
		size_t used = opencsd_packets_next(&decoder->packets, bytes + done, size - done,
						   last, &packet);

		if (!used)
			break;
		packet.position = position + done;
		done += used;
		decoder->at = bytes + done;
		decoder->peeked &= packet.kind != PACKET_TIMESTAMP;
		take(decoder, &packet);
	}
	if (last)
		finish(decoder, position + size);
	return done;
}

const struct engine opencsd_etmv4_engine = {open_decoder, feed, close_decoder};
