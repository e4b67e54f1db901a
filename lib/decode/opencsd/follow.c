#include "decode/opencsd/follow.h"

#include "arm/registers.h"

static void push_link(struct follower *follower)
{
	if (follower->link) {
		memmove(follower->returns + 1, follower->returns,
			sizeof follower->returns - sizeof *follower->returns);
		follower->returns[0] = follower->link;
		follower->depth += follower->depth < FOLLOWER_RETURNS;
	}
	follower->link = follower->kept_return = 0;
}

static uint64_t pop_return(struct follower *follower)
{
	uint64_t newest = follower->returns[0];

	memmove(follower->returns, follower->returns + 1, --follower->depth * sizeof newest);
	return newest;
}

void follower_stop(struct follower *follower, uint64_t position)
{
	follower->path.position = position;
	path_lose(&follower->path);
	follower->lost = false;
	/* Calls and returns that we do not see would leave the stack stale. */
	follower->depth = follower->link = follower->kept_return = 0;
}

/* After the path has written a gap. */
static void give_up(struct follower *follower)
{
	follower_stop(follower, follower->path.position);
	follower->lost = true;
}

static void fail(struct follower *follower, enum gap_reason reason, const char *detail)
{
	path_fail(&follower->path, reason, detail);
	give_up(follower);
}

void follower_break(struct follower *follower, uint64_t position, enum gap_reason reason,
		    const char *detail)
{
	follower_stop(follower, position);
	fail(follower, reason, detail);
	follower->has_context = false;
}

static enum isa isa_at(const struct follower *follower, uint64_t address)
{
	const struct trace_stream *trace = follower->path.trace;

	if (trace->context.aarch64)
		return ISA_A64;
	return address & 1 || trace->unit.profile == 'M' ? ISA_T32 : ISA_A32;
}

static uint64_t aligned(const struct follower *follower, uint64_t address)
{
	return isa_at(follower, address) == ISA_A64 ? address & ~UINT64_C(3)
						    : (uint32_t)address & ~UINT32_C(1);
}

static void go(struct follower *follower, uint64_t address)
{
	path_go(&follower->path, aligned(follower, address), isa_at(follower, address));
	push_link(follower);
	follower->lost = false;
}

/* An indirect branch that got no address went to the top of the return stack. */
static bool has_position(struct follower *follower)
{
	struct path *path = &follower->path;

	if (path->target_due && (follower->kept_return || follower->depth))
		go(follower, follower->kept_return ? follower->kept_return : pop_return(follower));
	if (path->known && follower->has_context)
		return true;
	if (!follower->lost) {
		path_lose(path);
		fail(follower, GAP_NO_ADDRESS, NULL);
	}
	return false;
}

static bool approach(struct follower *follower, struct aim aim, struct opencsd_block *block)
{
	if (path_approach(&follower->path, aim, block))
		return true;
	give_up(follower);
	return false;
}

static void run(struct follower *follower, const struct opencsd_block *block, bool taken)
{
	struct path *path = &follower->path;

	if (taken && block->links && path->trace->unit.configr & TRCCONFIGR_RS)
		follower->link = (path->address + block->size) | (path->isa == ISA_T32);
	follower->derived = true;
	if (!path_run(path, block, taken))
		give_up(follower);
	else if (path->known)
		push_link(follower);
}

static void take_atom(struct follower *follower, bool taken)
{
	struct opencsd_block block;

	if (has_position(follower) && approach(follower, (struct aim){AIM_ATOM, 0}, &block))
		run(follower, &block, taken);
}

static void take_context(struct follower *follower, const struct packet_context *from)
{
	struct path *path = &follower->path;
	struct context context = path->trace->context;

	context.level = from->level;
	context.aarch64 = from->aarch64;
	context.secure = from->secure;
	context.context_id = from->has_context_id ? from->context_id : context.context_id;
	context.vmid = from->has_vmid ? from->vmid : context.vmid;
	if (path->target_due &&
	    trace_stream_thread_of(path->trace, &context) != path->trace->context.tid) {
		path_lose(path);
		push_link(follower);
	}
	if (trace_stream_set_context(path->trace, path->position, &context))
		follower->derived = false;
	follower->has_context = true;
	if (context.aarch64 != (path->isa == ISA_A64)) {
		path->isa = isa_at(follower, follower->thumb);
		path->address = aligned(follower, path->address);
	}
}

static void take_address(struct follower *follower, uint64_t address)
{
	struct path *path = &follower->path;
	struct element element = {.kind = ELEMENT_ADDRESS, .position = path->position};

	if (path->known && follower->derived && aligned(follower, address) != path->address)
		fail(follower, GAP_MISMATCH, "the trace goes to another address than the code");
	go(follower, address);
	follower->derived = false;
	follower->thumb = address & 1;
	element.target.known = true;
	element.target.place = path_place(path);
	element.target.isa = path->isa;
	trace_stream_emit(path->trace, &element);
}

static void take_exception(struct follower *follower, const struct packet *packet)
{
	struct aim aim = {AIM_ADDRESS, aligned(follower, packet->address)};
	struct element element = {
		.kind = ELEMENT_EXCEPTION,
		.position = packet->position,
		.exception = {(uint32_t)packet->value, packet->has_address, aim.value},
	};
	struct opencsd_block block;

	if (!packet->has_address)
		follower_stop(follower, packet->position);
	else if (packet->shares_target)
		take_address(follower, packet->address);
	else if (has_position(follower) && aim.value != follower->path.address &&
		 approach(follower, aim, &block))
		run(follower, &block, false);
	trace_stream_emit(follower->path.trace, &element);
	if (packet->has_address)
		go(follower, packet->address);
	follower->derived = false;
}

static void take_source(struct follower *follower, uint64_t address)
{
	struct aim aim = {AIM_SOURCE, aligned(follower, address)};
	struct opencsd_block block;

	if (!has_position(follower) || !approach(follower, aim, &block)) {
		/* The way here is lost, but this branch is a new start. */
		if (!follower->has_context ||
		    !trace_stream_region(follower->path.trace, aim.value)->code.bytes)
			return;
		go(follower, address);
		if (!approach(follower, aim, &block))
			return;
	}
	run(follower, &block, true);
}

static void run_to(struct follower *follower, uint64_t count, uint64_t next)
{
	struct opencsd_block block;

	if (!approach(follower, (struct aim){AIM_COUNT, count}, &block))
		return;
	if (opencsd_block_leads_to(&block, follower->path.address, next))
		run(follower, &block,
		    !block.conditional || next != follower->path.address + block.size);
	else
		fail(follower, GAP_UNKNOWN_PATH, NULL);
}

static void take_q(struct follower *follower, const struct packet *packet)
{
	if (has_position(follower) && (packet->value || !packet->has_value)) {
		if (packet->has_value && packet->has_address)
			run_to(follower, packet->value, aligned(follower, packet->address));
		else
			fail(follower, GAP_UNKNOWN_PATH, NULL);
	}
	follower->derived = false;
	if (packet->has_address)
		take_address(follower, packet->address);
}

static void take_trace_info(struct follower *follower)
{
	if (follower->path.target_due && follower->depth)
		follower->kept_return = follower->returns[0];
	follower->depth = follower->link = 0;
}

/* What is told of a packet besides its effect on the flow. */
static void emit_aside(struct trace_stream *trace, const struct packet *packet)
{
	struct element element = {.position = packet->position};

	switch (packet->kind) {
	case PACKET_TRACE_ON:
		element.kind = ELEMENT_TRACE_ON;
		break;
	case PACKET_TIMESTAMP:
	case PACKET_CYCLE_COUNT:
		if (!packet->has_cycles)
			return;
		element.kind = ELEMENT_CYCLES;
		element.cycles = packet->cycles;
		break;
	case PACKET_DISCARD:
	case PACKET_TRANSACTION_START:
	case PACKET_TRANSACTION_COMMIT:
	case PACKET_TRANSACTION_FAIL:
	case PACKET_TIMESTAMP_MARKER:
	case PACKET_INSTRUMENTATION:
	case PACKET_EVENT:
		element.kind = ELEMENT_NOTE;
		element.note.name = packet_name(packet->kind);
		element.note.value = packet->value;
		break;
	default:
		return;
	}
	trace_stream_emit(trace, &element);
}

void follower_take(struct follower *follower, const struct packet *packet)
{
	enum packet_kind kind = packet->kind;

	follower->path.position = packet->position;
	if (packet->has_context)
		take_context(follower, &packet->context);
	if (kind == PACKET_ATOMS)
		take_atom(follower, packet->atoms & 1);
	else if (kind == PACKET_ADDRESS)
		take_address(follower, packet->address);
	else if (kind == PACKET_EXCEPTION)
		take_exception(follower, packet);
	else if (kind == PACKET_SOURCE_ADDRESS)
		take_source(follower, packet->address);
	else if (kind == PACKET_Q)
		take_q(follower, packet);
	else if (kind == PACKET_TRACE_INFO)
		take_trace_info(follower);
	else if (kind == PACKET_TIMESTAMP)
		trace_stream_timestamp(follower->path.trace, packet->position, packet->value);
	else if (kind == PACKET_TRACE_ON || kind == PACKET_DISCARD ||
		 kind == PACKET_TRANSACTION_FAIL)
		follower_stop(follower, packet->position);
	emit_aside(follower->path.trace, packet);
}
