/* Follows ETMv3 packets, joining instructions into ranges up to each branch. */
#include "decode/opencsd/etmv3_ptm.h"

/* The run at the walker's address. False, after a gap, if there is none. */
static bool find_run(struct etmv3_ptm *decoder, struct run *run)
{
	struct flow *flow = &decoder->flow;
	const struct region *region = &flow->walker.region;

	if (!etmv3_ptm_has_address(decoder))
		flow_lose(flow, decoder->position, GAP_NO_ADDRESS, NULL);
	else if (!walker_find_run(&flow->walker, run))
		flow_lose(flow, decoder->position, region->reason, region->detail);
	else if (!run->block.size)
		flow_lose(flow, decoder->position, GAP_MISMATCH,
			  "no whole instruction is at the address");
	else
		return true;
	return false;
}

static void take_instruction(struct etmv3_ptm *decoder, bool executed)
{
	struct walker *walker = &decoder->flow.walker;
	struct run run;

	decoder->out_of_sync = decoder->out_of_sync || !find_run(decoder, &run);
	if (decoder->out_of_sync) {
		decoder->gathered = 0;
	} else if (decoder->gathered >= run.block.last) {
		decoder->gathered = 0;
		flow_finish_run(&decoder->flow, &run, executed, decoder->position);
		decoder->out_of_sync = decoder->flow.state == FLOW_AFTER_GAP;
	} else {
		decoder->gathered += opencsd_size(
			&walker->region.code, walker->address + decoder->gathered, 1, walker->isa);
	}
}

static void take_held(struct etmv3_ptm *decoder)
{
	if (decoder->held != NO_ATOMS)
		take_instruction(decoder, decoder->held & 1);
	decoder->held = NO_ATOMS;
}

static void go(struct etmv3_ptm *decoder, const struct packet *packet)
{
	/* A periodic I-sync says where we are, and need not cut the range. */
	if (!etmv3_ptm_has_address(decoder) || etmv3_ptm_address(decoder) != packet->address) {
		etmv3_ptm_run_gathered(decoder);
		flow_move_to(&decoder->flow, packet->address, decoder->position);
	}
	decoder->out_of_sync = false;
}

static void take_flow(struct etmv3_ptm *decoder, const struct packet *packet)
{
	if (packet->kind == PACKET_TRACE_INFO &&
	    (!decoder->informed || packet->value != iSync_Periodic))
		etmv3_ptm_trace_on(decoder, packet->value == iSync_TraceRestartAfterOverflow);
	if (packet->kind == PACKET_EXCEPTION && packet->has_value)
		etmv3_ptm_exception(decoder, (uint32_t)packet->value);
	if (packet->has_context)
		etmv3_ptm_set_context(decoder, &packet->context);
	if (packet->has_address) {
		go(decoder, packet);
	} else if (packet->kind == PACKET_ADDRESS || packet->kind == PACKET_TRACE_INFO) {
		etmv3_ptm_run_gathered(decoder);
		flow_lose(&decoder->flow, decoder->position, GAP_UNSUPPORTED,
			  "Jazelle code, or a load or store in progress");
		decoder->out_of_sync = true;
	}
	for (uint32_t atoms = packet->atoms; atoms > NO_ATOMS; atoms >>= 1) {
		take_held(decoder);
		decoder->held = NO_ATOMS << 1 | (atoms & 1);
	}
	decoder->informed = true;
}

void etmv3_take(struct etmv3_ptm *decoder, const struct packet *packet)
{
	struct trace_stream *trace = decoder->trace;

	if (packet->cancel)
		decoder->held = NO_ATOMS;
	if (packet->kind != PACKET_EXCEPTION_RETURN)
		take_held(decoder);
	if (decoder->informed || packet->kind == PACKET_TRACE_INFO)
		take_flow(decoder, packet);
	if (packet->kind == PACKET_TIMESTAMP) {
		/* The maps may change, so what is gathered must be found in them first. */
		if (trace->unit.clock.mult)
			etmv3_ptm_run_gathered(decoder);
		etmv3_ptm_timestamp(decoder, packet->value);
	}
	if (packet->has_cycles)
		trace_stream_emit(trace, &(struct element){.kind = ELEMENT_CYCLES,
							   .position = packet->position,
							   .cycles = packet->cycles});
}

void etmv3_settle(struct etmv3_ptm *decoder)
{
	take_held(decoder);
	decoder->informed = false;
}
