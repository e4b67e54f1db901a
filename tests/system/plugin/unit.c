#include "unit.h"

enum { TIMESTAMP = 0x02, TRACE_ON = 0x04, EXCEPTION = 0x06, EXCEPTION_RETURN = 0x07 };

static void put_timestamp(struct emulated_unit *unit)
{
	struct encoder *encoder = &unit->encoder;
	const uint64_t ticks = *unit->cpu->now_ns / NS_PER_TICK;
	const uint64_t changed = ticks ^ encoder->last_stamp;
	bool more = true;

	encoder_bytes(encoder, TIMESTAMP, 1);
	for (int shift = 0; more && shift < 56; shift += 7) {
		more = changed >> (shift + 7);
		encoder_bytes(encoder, more << 7 | (ticks >> shift & 0x7f), 1);
	}
	if (more)
		encoder_bytes(encoder, ticks >> 56, 1);
	encoder->last_stamp = ticks;
}

/* An address, the context if that has changed, and the time. */
static void put_place(struct emulated_unit *unit, uint64_t address)
{
	const struct cpu_state *cpu = unit->cpu;
	const bool same_thread = unit->knows_tid && unit->encoder.tid == cpu->tid;
	const unsigned id = cpu->tid_in_vmid ? CONTEXT_HAS_VMID : CONTEXT_HAS_ID;

	unit->encoder.tid = cpu->tid;
	if (same_thread && unit->level == cpu->level)
		encoder_address(&unit->encoder, address);
	else
		encoder_context(&unit->encoder, address, cpu->level | (same_thread ? 0 : id));
	unit->level = cpu->level;
	unit->knows_tid = true;
	unit->owes_address = false;
	put_timestamp(unit);
}

void unit_close_slice(struct emulated_unit *unit)
{
	struct encoder *encoder = &unit->encoder;
	struct {
		uint32_t cpu, length;
		uint64_t ticks;
	} head = {unit->cpu->index, 0, *unit->cpu->now_ns / NS_PER_TICK};

	encoder_bytes(encoder, 0, 0);
	head.length = (uint32_t)encoder->used;
	if (head.length) {
		fwrite(&head, sizeof head, 1, unit->view->file);
		fwrite(unit->slice, 1, head.length, unit->view->file);
	}
	encoder->used = 0;
}

static bool sees(const struct emulated_unit *unit)
{
	return unit->cpu->level ? unit->view->kernel : unit->view->user;
}

void unit_arrives(struct emulated_unit *unit, uint64_t address)
{
	struct encoder *encoder = &unit->encoder;

	if (!sees(unit))
		return;
	encoder->slice = unit->slice;
	/* A chunk may end with the slice, and only a later atom would show a predicted return. */
	if (unit->owes_address || (unit->after_indirect && encoder->used >= UNIT_SYNC_PERIOD))
		encoder_address(encoder, address);
	unit->owes_address = unit->after_indirect = false;
	if (unit->on && encoder->used < UNIT_SYNC_PERIOD)
		return;
	if (!encoder->used || encoder->used >= UNIT_SYNC_PERIOD) {
		unit_close_slice(unit);
		encoder_sync(encoder);
	}
	if (!unit->on)
		encoder_bytes(encoder, TRACE_ON, 1);
	encoder->return_count = 0;
	unit->knows_tid = false;
	unit->on = true;
	put_place(unit, address);
}

void unit_branches(struct emulated_unit *unit, const struct traced_branch *branch)
{
	struct encoder *encoder = &unit->encoder;

	if (!unit->on)
		return;
	encoder_atom(encoder, branch->taken);
	unit->after_indirect =
		branch->indirect && !branch->returns_from_exception && !branch->changes_thread;
	unit->owes_address =
		branch->indirect && !branch->returns_from_exception &&
		(branch->changes_thread || !encoder_pop_return(encoder, branch->target));
	if (branch->link && unit->view->return_stack)
		encoder_push_return(encoder, branch->link);
	if (branch->returns_from_exception && unit->view->etmv4)
		encoder_bytes(encoder, EXCEPTION_RETURN, 1);
	if (branch->changes_thread && !branch->returns_from_exception)
		put_place(unit, branch->target);
}

void unit_changes_level(struct emulated_unit *unit, uint64_t address)
{
	encoder_bytes(&unit->encoder, 0, 0);
	unit->on = unit->on && sees(unit);
	if (unit->on)
		put_place(unit, address);
}

void unit_takes_exception(struct emulated_unit *unit, unsigned type, uint64_t resume)
{
	if (!unit->on)
		return;
	encoder_bytes(&unit->encoder, EXCEPTION, 1);
	/* The first form says that the address is also the target of the last branch. */
	encoder_bytes(&unit->encoder, type << 1 | (unit->owes_address ? 0x40 : 0x01), 1);
	encoder_address(&unit->encoder, resume);
	unit->owes_address = unit->after_indirect = false;
}
