/* Follows ETMv3 packets, joining instructions into ranges up to each branch. */
#include "decode/opencsd/etmv3_ptm.h"

/* The block at the path's address. False, after a gap, if there is none. */
static bool find_block(struct path *path, struct opencsd_block *block)
{
	if (!path->known) {
		path_lose(path);
		path_fail(path, GAP_NO_ADDRESS, NULL);
		return false;
	}
	const struct code *code = &trace_stream_region(path->trace, path->address)->code;

	if (!code->bytes) {
		trace_stream_gap_no_code(path->trace, path->position, path->address);
		path->known = false;
		return false;
	}
	opencsd_walk(path->walker, code, path->address, path->isa, block);
	if (!block->size)
		path_fail(path, GAP_MISMATCH, "no whole instruction is at the address");
	return block->size;
}

static void take_instruction(struct etmv3_ptm *decoder, bool executed)
{
	struct path *path = &decoder->path;
	struct opencsd_block block;

	decoder->out_of_sync = decoder->out_of_sync || !find_block(path, &block);
	if (decoder->out_of_sync) {
		decoder->gathered = 0;
	} else if (decoder->gathered >= block.last) {
		decoder->gathered = 0;
		decoder->out_of_sync = !path_run(path, &block, executed);
	} else {
		decoder->gathered +=
			opencsd_size(&trace_stream_region(path->trace, path->address)->code,
				     path->address + decoder->gathered, 1, path->isa);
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
	struct path *path = &decoder->path;

	/* A periodic I-sync says where we are, and need not cut the range. */
	if (!path->known ||
	    ((path->address + decoder->gathered) | (path->isa == ISA_T32)) != packet->address) {
		etmv3_ptm_run_gathered(decoder);
		path_go(path, packet->address & ~UINT64_C(1),
			packet->address & 1 ? ISA_T32 : ISA_A32);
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
		path_fail(&decoder->path, GAP_UNSUPPORTED,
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
	struct trace_stream *trace = decoder->path.trace;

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
		trace_stream_timestamp(trace, packet->position, packet->value);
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
