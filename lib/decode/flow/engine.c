#include "decode/flow/engine.h"

#include "arm/registers.h"
#include "base/number.h"
#include "decode/flow/engine_state.h"
#include "decode/flow/loop.h"
#include "decode/flow/speculation.h"
#include "decode/lookahead.h"
#include "decode/opencsd/packets.h"

struct decoder {
	struct engine_state *state;
	struct trace_stream *trace;
	struct parser parser;
	struct opencsd_packets opencsd; /* parses instead, if it has a tree */
	struct speculation speculation;
	struct flow flow;
	bool ready;	 /* a Trace Info has been seen since the last loss */
	bool incomplete; /* `waiting` is an exception or a Q whose address comes next */
	struct packet waiting;

	const uint8_t *at, *end; /* what is not parsed yet */
	const uint8_t *stop;	 /* where this call leaves off */
	bool peeked;
	uint64_t next_ticks;
	struct sync_ahead next_sync;
};

static uint64_t peek_timestamp(void *self)
{
	struct decoder *decoder = self;

	if (!decoder->peeked)
		decoder->next_ticks = lookahead_ticks(decoder->parser, decoder->at, decoder->end);
	decoder->peeked = true;
	return decoder->next_ticks;
}

static void *open_decoder(void *state, struct trace_stream *trace)
{
	struct decoder *decoder = must_calloc(1, sizeof *decoder);
	const struct unit *unit = &trace->unit;

	decoder->state = state;
	decoder->trace = trace;
	decoder->parser = parser_for(unit);
	if (!unit_is_etmv4_or_ete(unit))
		decoder->parser.refusal = "the fast engine reads only ETMv4 and ETE";
	decoder->flow.walker = engine_state_walker(state, trace);
	decoder->speculation =
		(struct speculation){.flow = &decoder->flow,
				     .depth_limit = decoder->parser.speculation_depth,
				     .transactions_commit = !(unit->idr0 & TRCIDR0_COMMTRANS),
				     .returns_commit = decoder->parser.m_profile};
	trace->peek_timestamp = peek_timestamp;
	trace->decoder = decoder;
	return decoder;
}

static void *open_opencsd_decoder(void *state, struct trace_stream *trace)
{
	struct decoder *decoder = open_decoder(state, trace);

	decoder->flow.walker.a64_by_opencsd = true;
	if (!decoder->parser.refusal &&
	    !opencsd_packets_open(&decoder->opencsd, &trace->unit, &decoder->parser))
		decoder->parser.refusal = "OpenCSD refuses the unit's registers";
	return decoder;
}

static void close_decoder(void *self)
{
	struct decoder *decoder = self;

	decoder->trace->peek_timestamp = NULL;
	opencsd_packets_close(&decoder->opencsd);
	VEC_FREE(&decoder->speculation.held);
	free(decoder);
}

/* Addresses are compressed against ones that we may have missed, so wait for a Trace Info. */
static void break_off(struct decoder *decoder, uint64_t position, enum gap_reason reason,
		      const char *detail)
{
	speculation_discard(&decoder->speculation);
	flow_break(&decoder->flow, position, reason, detail);
	decoder->ready = decoder->incomplete = false;
}

static void pass_on(struct decoder *decoder, const struct packet *packet)
{
	const char *problem = speculation_take(&decoder->speculation, packet);

	if (problem)
		break_off(decoder, packet->position, GAP_BAD_PACKET, problem);
}

static bool tells_no_flow(enum packet_kind kind)
{
	return kind == PACKET_SYNC || kind == PACKET_PADDING || kind == PACKET_IGNORE ||
	       kind == PACKET_EVENT || kind == PACKET_TIMESTAMP ||
	       kind == PACKET_TIMESTAMP_MARKER || kind == PACKET_CYCLE_COUNT;
}

/* Joins an exception or a Q with its address. False if the packet is no part of it. */
static bool complete(struct decoder *decoder, const struct packet *packet)
{
	struct packet *waiting = &decoder->waiting;
	bool unknown_address = packet->kind == PACKET_IGNORE && decoder->parser.ete;

	if (packet->has_context) {
		waiting->has_context = true;
		waiting->context = packet->context;
	}
	if (packet->kind == PACKET_CONTEXT)
		return true;
	if (tells_no_flow(packet->kind) && !unknown_address)
		return false;
	decoder->incomplete = false;
	waiting->has_address = packet->kind == PACKET_ADDRESS;
	waiting->address = packet->address;
	if (waiting->has_address || unknown_address || waiting->kind == PACKET_Q)
		pass_on(decoder, waiting);
	else
		break_off(decoder, waiting->position, GAP_BAD_PACKET,
			  "an exception has no address");
	return waiting->has_address;
}

static void await_trace_info(struct decoder *decoder, const struct packet *packet)
{
	if (packet->kind == PACKET_TRACE_INFO) {
		decoder->ready = true;
		decoder->flow.state = FLOW_NO_ADDRESS;
		decoder->speculation.depth = decoder->speculation.unseen =
			min_u64(packet->value, decoder->speculation.depth_limit);
	} else if (packet->kind == PACKET_SYNC) {
		trace_stream_end_gap(decoder->trace, packet->position);
	} else if (!tells_no_flow(packet->kind) && !decoder->trace->open_gap) {
		trace_stream_gap(decoder->trace, packet->position, GAP_NO_SYNC, NULL, NULL);
	}
}

static void take(struct decoder *decoder, const struct packet *packet)
{
	enum packet_kind kind = packet->kind;

	if (kind == PACKET_TIMESTAMP)
		decoder->peeked = false;
	if (kind == PACKET_BAD)
		decoder->parser.synced = false;
	if (decoder->ready && kind == PACKET_BAD)
		break_off(decoder, packet->position, GAP_BAD_PACKET, NULL);
	else if (decoder->ready && kind == PACKET_OVERFLOW)
		break_off(decoder, packet->position, GAP_OVERFLOW, NULL);
	else if (decoder->ready && kind == PACKET_INCOMPLETE)
		break_off(decoder, packet->position, GAP_TRUNCATED, "a chunk ends inside a packet");
	if (decoder->incomplete && complete(decoder, packet))
		return;
	if (!decoder->ready) {
		await_trace_info(decoder, packet);
	} else if ((kind == PACKET_EXCEPTION && !packet->ends_here) ||
		   (kind == PACKET_Q && !packet->has_address)) {
		decoder->waiting = *packet;
		decoder->incomplete = true;
	} else {
		pass_on(decoder, packet);
	}
}

static void finish(struct decoder *decoder, uint64_t position)
{
	if (decoder->incomplete)
		break_off(decoder, position, GAP_TRUNCATED, "a chunk ends inside a packet");
	else if (decoder->speculation.depth > decoder->speculation.unseen)
		break_off(decoder, position, GAP_TRUNCATED,
			  "a chunk ends with uncommitted elements");
	flow_stop(&decoder->flow, position);
}

/* Atoms that need none of the checks in take(). */
static bool at_plain_atoms(const struct decoder *decoder)
{
	return *decoder->at >= FIRST_ATOM_HEADER && decoder->flow.state >= FLOW_TARGET_DUE &&
	       !decoder->speculation.depth_limit && !decoder->incomplete && decoder->ready &&
	       !decoder->opencsd.tree;
}

/* Whether the timestamps before the next A-sync leave the maps and the selection as they are. Time
 * goes forward, so the first timestamp after it answers for them all. */
static bool time_is_steady(struct decoder *decoder)
{
	uint64_t until = trace_stream_steady_until(decoder->trace);
	struct sync_ahead *sync = &decoder->next_sync;

	if (until == UINT64_MAX)
		return true;
	if (sync->at <= decoder->at)
		*sync = lookahead_sync(decoder->parser, decoder->at, decoder->end);
	return sync->ticks && unit_time(&decoder->trace->unit.clock, sync->ticks) <= until;
}

/* What is muted reaches no sink, so the count loop can follow it for any. */
static bool only_counts(const struct decoder *decoder)
{
	return decoder->state->counters || decoder->trace->muted;
}

static bool may_loop(struct decoder *decoder)
{
	const struct trace_stream *trace = decoder->trace;
	struct flow *flow = &decoder->flow;

	return flow->state == FLOW_AT_ADDRESS && flow->has_context && !trace->open_gap &&
	       decoder->stop - decoder->at > MARGIN && !trace->timing &&
	       (only_counts(decoder) || (trace->sink->branch_log && !trace->skipped)) &&
	       walker_find_node(&flow->walker);
}

/* Returns the rest of the atoms in the last byte that it used. */
static uint32_t run_loop(struct decoder *decoder, uint64_t position)
{
	struct loop loop = {&decoder->flow,   &decoder->parser, decoder->at,
			    decoder->stop,    position,		time_is_steady(decoder),
			    .atoms = NO_ATOMS};

	decoder->trace->in_loop = true;
	(only_counts(decoder) ? count_loop : call_loop)(&loop);
	decoder->trace->in_loop = false;
	decoder->at = loop.at;
	decoder->peeked &= !loop.took_timestamp;
	walker_region(&decoder->flow.walker);
	return loop.atoms;
}

static void take_plain_atoms(struct decoder *decoder, uint64_t position)
{
	const uint8_t *start = decoder->at;
	uint32_t atoms = may_loop(decoder) ? run_loop(decoder, position) : NO_ATOMS;

	if (decoder->at == start)
		atoms = packet_atoms[*decoder->at++ - FIRST_ATOM_HEADER];
	flow_take_atoms(&decoder->flow, atoms, position + (uint64_t)(decoder->at - start) - 1);
}

static size_t parse(struct decoder *decoder, bool last, struct packet *packet)
{
	size_t size = (size_t)(decoder->end - decoder->at);

	if (decoder->opencsd.tree)
		return opencsd_packets_next(&decoder->opencsd, decoder->at, size, last, packet);
	return parser_next(&decoder->parser, decoder->at, size, last, packet);
}

static size_t feed(void *self, const uint8_t *bytes, size_t size, uint64_t position, bool last)
{
	struct decoder *decoder = self;

	if (decoder->parser.refusal)
		return trace_stream_refuse(decoder->trace, position, size, decoder->parser.refusal);
	engine_state_make_room(decoder->state, size);
	walker_forget_code(&decoder->flow.walker);
	run_log_clear(&decoder->state->graph.log); /* it points into the last bytes */
	decoder->peeked = false;
	decoder->at = decoder->next_sync.at = bytes;
	decoder->end = size ? bytes + size : bytes;
	decoder->stop = size ? bytes + lookahead_usable(decoder->trace, size, last) : bytes;
	while (size && decoder->at < decoder->stop) {
		uint64_t here = position + (uint64_t)(decoder->at - bytes);
		struct packet packet;
		size_t used;

		if (at_plain_atoms(decoder)) {
			take_plain_atoms(decoder, here);
			continue;
		}
		used = parse(decoder, last, &packet);
		if (!used)
			break;
		decoder->at += used;
		packet.position = here;
		take(decoder, &packet);
	}
	if (last)
		finish(decoder, position + size);
	return size ? (size_t)(decoder->at - bytes) : 0;
}

const struct engine fast_engine = {open_decoder, feed, close_decoder};
const struct engine opencsd_engine = {open_opencsd_decoder, feed, close_decoder};
