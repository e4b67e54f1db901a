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
	const struct code *code = &strand_region(path->strand, path->address)->code;

	if (!code->bytes) {
		strand_gap_no_code(path->strand, path->position, path->address);
		path->known = false;
		return false;
	}
	opencsd_walk(path->walker, code, path->address, path->isa, block);
	if (!block->size)
		path_fail(path, GAP_MISMATCH, "no whole instruction is at the address");
	return block->size;
}

static void take_instruction(struct older *older, bool executed)
{
	struct path *path = &older->path;
	struct opencsd_block block;

	older->adrift = older->adrift || !find_block(path, &block);
	if (older->adrift) {
		older->gathered = 0;
	} else if (older->gathered >= block.last) {
		older->gathered = 0;
		older->adrift = !path_run(path, &block, executed);
	} else {
		older->gathered += opencsd_size(&strand_region(path->strand, path->address)->code,
						path->address + older->gathered, 1, path->isa);
	}
}

static void take_held(struct older *older)
{
	if (older->held != NO_ATOMS)
		take_instruction(older, older->held & 1);
	older->held = NO_ATOMS;
}

static void go(struct older *older, const struct packet *packet)
{
	struct path *path = &older->path;

	/* A periodic I-sync says where we are, and need not cut the range. */
	if (!path->known ||
	    ((path->address + older->gathered) | (path->isa == ISA_T32)) != packet->address) {
		older_run_gathered(older);
		path_go(path, packet->address & ~UINT64_C(1),
			packet->address & 1 ? ISA_T32 : ISA_A32);
	}
	older->adrift = false;
}

static void take_flow(struct older *older, const struct packet *packet)
{
	if (packet->kind == PACKET_TRACE_INFO &&
	    (!older->informed || packet->value != iSync_Periodic))
		older_trace_on(older, packet->value == iSync_TraceRestartAfterOverflow);
	if (packet->kind == PACKET_EXCEPTION && packet->has_value)
		older_exception(older, (uint32_t)packet->value);
	if (packet->has_context)
		older_set_context(older, &packet->context);
	if (packet->has_address) {
		go(older, packet);
	} else if (packet->kind == PACKET_ADDRESS || packet->kind == PACKET_TRACE_INFO) {
		older_run_gathered(older);
		path_fail(&older->path, GAP_UNSUPPORTED,
			  "Jazelle code, or a load or store in progress");
		older->adrift = true;
	}
	for (uint32_t atoms = packet->atoms; atoms > NO_ATOMS; atoms >>= 1) {
		take_held(older);
		older->held = NO_ATOMS << 1 | (atoms & 1);
	}
	older->informed = true;
}

void etmv3_take(struct older *older, const struct packet *packet)
{
	struct strand *strand = older->path.strand;

	if (packet->cancel)
		older->held = NO_ATOMS;
	if (packet->kind != PACKET_EXCEPTION_RETURN)
		take_held(older);
	if (older->informed || packet->kind == PACKET_TRACE_INFO)
		take_flow(older, packet);
	if (packet->kind == PACKET_TIMESTAMP) {
		/* The maps may change, so what is gathered must be found in them first. */
		if (strand->unit.clock.mult)
			older_run_gathered(older);
		strand_timestamp(strand, packet->position, packet->value);
	}
	if (packet->has_cycles)
		strand_emit(strand, &(struct element){.kind = ELEMENT_CYCLES,
						      .position = packet->position,
						      .cycles = packet->cycles});
}

void etmv3_settle(struct older *older)
{
	take_held(older);
	older->informed = false;
}
