#include "decode/flow/flow.h"

#include "base/number.h"

static void end_branch(struct flow *flow, uint64_t position, bool known)
{
	struct walker *walker = &flow->walker;

	flow->target.kind = ELEMENT_TARGET;
	flow->target.position = position;
	flow->target.target.known = known;
	flow->target.target.isa = walker->isa;
	flow->target.target.place =
		known ? region_place(walker_region(walker), walker->address) : (struct place){0};
	trace_stream_emit(walker->trace, &flow->target);
	if (flow->link)
		return_stack_push(&flow->returns, flow->link);
	flow->link = flow->kept_return = 0;
}

void flow_stop(struct flow *flow, uint64_t position)
{
	if (flow->state == FLOW_TARGET_DUE)
		end_branch(flow, position, false);
	flow->state = FLOW_NO_ADDRESS;
	/* Calls and returns that we do not see would leave it stale. */
	flow->returns.depth = 0;
}

void flow_lose(struct flow *flow, uint64_t position, enum gap_reason reason, const char *detail)
{
	struct walker *walker = &flow->walker;
	bool placed = flow->state == FLOW_AT_ADDRESS;
	struct place place =
		placed ? region_place(walker_region(walker), walker->address) : (struct place){0};

	flow_stop(flow, position);
	trace_stream_gap(walker->trace, position, reason, placed ? &place : NULL, detail);
	flow->state = FLOW_AFTER_GAP;
}

void flow_break(struct flow *flow, uint64_t position, enum gap_reason reason, const char *detail)
{
	flow_stop(flow, position);
	flow_lose(flow, position, reason, detail);
	flow->has_context = flow->has_ids = false;
}

static enum isa isa_at(const struct flow *flow, uint64_t address)
{
	if (flow->walker.trace->context.aarch64)
		return ISA_A64;
	return address & 1 || flow->walker.trace->unit.profile == 'M' ? ISA_T32 : ISA_A32;
}

static uint64_t plain_address(const struct flow *flow, uint64_t address)
{
	return address & (flow->walker.trace->context.aarch64 ? ~UINT64_C(3) : UINT32_MAX - 1);
}

void flow_move_to(struct flow *flow, uint64_t address, uint64_t position)
{
	walker_move(&flow->walker, plain_address(flow, address), isa_at(flow, address));
	if (flow->state == FLOW_TARGET_DUE)
		end_branch(flow, position, true);
	flow->state = FLOW_AT_ADDRESS;
}

/* Before an element that needs a starting point. */
static bool resolve_address(struct flow *flow, uint64_t position)
{
	if (flow->state == FLOW_TARGET_DUE && flow->kept_return)
		flow_move_to(flow, flow->kept_return, position);
	else if (flow->state == FLOW_TARGET_DUE && flow->returns.depth)
		flow_move_to(flow, return_stack_pop(&flow->returns), position);
	if (flow->state == FLOW_AT_ADDRESS && flow->has_context)
		return true;
	if (flow->state != FLOW_AFTER_GAP) {
		flow_stop(flow, position);
		flow_lose(flow, position, GAP_NO_ADDRESS, NULL);
	}
	return false;
}

bool flow_travel(struct flow *flow, struct stop_condition until, struct run *run)
{
	static const char *const disagreements[] = {
		[TO_ATOM] = "a branch is traced where the code has none",
		[TO_ADDRESS] = "an exception is traced at an address that the code cannot reach",
		[TO_SOURCE] = "a branch is traced at an address that the code cannot reach",
	};
	enum arrival arrival = walker_travel(&flow->walker, until, run);

	if (LIKELY(arrival == ARRIVED))
		return true;
	if (arrival == NO_CODE)
		flow_lose(flow, until.position, flow->walker.region.reason,
			  flow->walker.region.detail);
	else if (until.kind == TO_COUNT)
		flow_lose(flow, until.position, GAP_UNKNOWN_PATH, NULL);
	else
		flow_lose(flow, until.position, GAP_MISMATCH, disagreements[until.kind]);
	return false;
}

/* Emits a run that ends in a taken branch, and leaves the flow FLOW_TARGET_DUE. */
static void begin_branch(struct flow *flow, const struct run *run, uint64_t position)
{
	struct walker *walker = &flow->walker;
	uint64_t after = walker->address + run->block.size;

	walker_emit(walker, run, ENDS_TAKEN, position);
	flow->target.target.branch = run->block.branch;
	flow->target.target.from =
		(struct place){run->first.addr + run->block.last, run->first.image,
			       run->first.offset + run->block.last};
	if (run->block.links && walker->style.return_stack)
		flow->link = after | (walker->isa == ISA_T32);
	flow->state = FLOW_TARGET_DUE;
}

void flow_finish_run(struct flow *flow, const struct run *run, bool taken, uint64_t position)
{
	struct walker *walker = &flow->walker;

	flow->followed = true;
	if (run->block.is_branch &&
	    (taken || opencsd_block_jumps_on(&run->block, walker->address))) {
		begin_branch(flow, run, position);
		if (run->block.indirect)
			return;
		walker_pass(walker, run, true);
		end_branch(flow, position, true);
		flow->state = FLOW_AT_ADDRESS;
	} else if (run->block.is_branch && !run->block.conditional) {
		flow_lose(flow, position, GAP_MISMATCH,
			  "an unconditional branch is traced as not taken");
	} else {
		walker_emit(walker, run, ending_when_passed(&run->block), position);
		walker_pass(walker, run, taken);
	}
}

void flow_take_atoms(struct flow *flow, uint32_t atoms, uint64_t position)
{
	struct run run;

	for (; atoms != NO_ATOMS && resolve_address(flow, position); atoms >>= 1)
		if (flow_travel(flow, (struct stop_condition){TO_ATOM, 0, position}, &run))
			flow_finish_run(flow, &run, atoms & 1, position);
}

static void take_context(struct flow *flow, const struct packet *packet)
{
	struct walker *walker = &flow->walker;
	struct context context = walker->trace->context;

	context.level = packet->context.level;
	context.aarch64 = packet->context.aarch64;
	context.secure = packet->context.secure;
	if (!flow->has_ids)
		context.context_id = context.vmid = 0;
	context.has_id = (flow->has_ids && context.has_id) || packet->context.has_context_id ||
			 packet->context.has_vmid;
	if (packet->context.has_context_id)
		context.context_id = packet->context.context_id;
	if (packet->context.has_vmid)
		context.vmid = packet->context.vmid;
	if (flow->state == FLOW_TARGET_DUE &&
	    trace_stream_thread_of(walker->trace, &context) != walker->trace->context.tid) {
		end_branch(flow, packet->position, false);
		flow->state = FLOW_NO_ADDRESS;
	}
	if (trace_stream_set_context(walker->trace, packet->position, &context)) {
		walker_forget_code(walker);
		flow->followed = false;
	}
	flow->has_context = flow->has_ids = true;
	if (context.aarch64 != (walker->isa == ISA_A64)) {
		uint64_t address = walker->address | flow->thumb;

		walker_move(walker, plain_address(flow, address), isa_at(flow, address));
	}
}

static void take_address(struct flow *flow, uint64_t address, uint64_t position)
{
	struct walker *walker = &flow->walker;
	struct element element;

	if (flow->state == FLOW_AT_ADDRESS && flow->followed &&
	    plain_address(flow, address) != walker->address)
		flow_lose(flow, position, GAP_MISMATCH,
			  "the trace goes to another address than the code");
	flow_move_to(flow, address, position);
	flow->followed = false;
	flow->thumb = address & 1;
	element.kind = ELEMENT_ADDRESS;
	element.position = position;
	element.target.known = true;
	element.target.isa = walker->isa;
	element.target.place = region_place(walker_region(walker), walker->address);
	trace_stream_emit(walker->trace, &element);
}

static void take_exception(struct flow *flow, const struct packet *packet)
{
	struct walker *walker = &flow->walker;
	struct element element = {
		.kind = ELEMENT_EXCEPTION,
		.position = packet->position,
		.exception = {(uint32_t)packet->value, packet->has_address,
			      plain_address(flow, packet->address)},
	};
	struct stop_condition until = {TO_ADDRESS, element.exception.resume, packet->position};
	struct run run;

	if (!packet->has_address)
		flow_stop(flow, packet->position);
	else if (packet->shares_target)
		take_address(flow, packet->address, packet->position);
	else if (resolve_address(flow, packet->position) && until.value != walker->address &&
		 flow_travel(flow, until, &run))
		walker_emit(walker, &run, ENDS_CUT, packet->position);
	trace_stream_emit(walker->trace, &element);
	if (packet->has_address)
		flow_move_to(flow, packet->address, packet->position);
	flow->followed = false;
}

static void take_source(struct flow *flow, const struct packet *packet)
{
	struct stop_condition until = {TO_SOURCE, plain_address(flow, packet->address),
				       packet->position};
	struct run run;

	if (!resolve_address(flow, packet->position) || !flow_travel(flow, until, &run)) {
		/* The way here is lost, but this branch is a new start. */
		flow_move_to(flow, packet->address, packet->position);
		if (!flow->has_context || !walker_region(&flow->walker)->code.bytes) {
			flow->state = FLOW_AFTER_GAP;
			return;
		}
		if (!flow_travel(flow, until, &run))
			return;
	}
	flow_finish_run(flow, &run, true, packet->position);
}

static void run_to(struct flow *flow, struct stop_condition until, uint64_t next)
{
	struct walker *walker = &flow->walker;
	struct run run;
	bool falls;

	if (!flow_travel(flow, until, &run))
		return;
	falls = run.block.conditional && next == walker->address + run.block.size;
	if (!opencsd_block_leads_to(&run.block, walker->address, next))
		flow_lose(flow, until.position, GAP_UNKNOWN_PATH, NULL);
	else if (run.block.has_atom)
		flow_finish_run(flow, &run, !falls, until.position);
	else
		walker_emit(walker, &run, ENDS_CUT, until.position);
}

/* A Q element gives only a count and where it ended: enough if no branch lies before its last. */
static void take_q(struct flow *flow, const struct packet *packet)
{
	struct stop_condition until = {TO_COUNT, packet->value, packet->position};

	if (resolve_address(flow, packet->position) && (until.value || !packet->has_value)) {
		if (packet->has_value && packet->has_address)
			run_to(flow, until, plain_address(flow, packet->address));
		else
			flow_lose(flow, packet->position, GAP_UNKNOWN_PATH, NULL);
	}
	flow->followed = false;
	if (packet->has_address)
		take_address(flow, packet->address, packet->position);
}

static void emit_aside(struct flow *flow, const struct packet *packet, enum element_kind kind)
{
	struct element element = {.kind = kind, .position = packet->position};

	if (kind == ELEMENT_CYCLES || kind == ELEMENT_TIMESTAMP_CYCLES)
		element.cycles = packet->cycles;
	if (kind == ELEMENT_NOTE) {
		element.note.name = packet_name(packet->kind);
		element.note.value = packet->value;
	}
	trace_stream_emit(flow->walker.trace, &element);
}

static void take_trace_info(struct flow *flow)
{
	if (flow->state == FLOW_TARGET_DUE && flow->returns.depth)
		flow->kept_return = return_stack_peek(&flow->returns);
	flow->returns.depth = 0;
	flow->link = 0;
}

void flow_take(struct flow *flow, const struct packet *packet)
{
	if (packet->has_context)
		take_context(flow, packet);
	switch (packet->kind) {
	case PACKET_ATOMS:
		flow_take_atoms(flow, packet->atoms, packet->position);
		break;
	case PACKET_ADDRESS:
		take_address(flow, packet->address, packet->position);
		break;
	case PACKET_EXCEPTION:
		take_exception(flow, packet);
		break;
	case PACKET_SOURCE_ADDRESS:
		take_source(flow, packet);
		break;
	case PACKET_Q:
		take_q(flow, packet);
		break;
	case PACKET_TRACE_INFO:
		take_trace_info(flow);
		flow->has_ids = packet->has_context;
		break;
	case PACKET_TRACE_ON:
		flow_stop(flow, packet->position);
		emit_aside(flow, packet, ELEMENT_TRACE_ON);
		break;
	case PACKET_TIMESTAMP:
		if (trace_stream_timestamp(flow->walker.trace, packet->position, packet->value))
			walker_forget_code(&flow->walker);
		if (packet->has_cycles)
			emit_aside(flow, packet, ELEMENT_TIMESTAMP_CYCLES);
		break;
	case PACKET_CYCLE_COUNT:
		emit_aside(flow, packet,
			   packet->has_cycles ? ELEMENT_CYCLES : ELEMENT_UNKNOWN_CYCLES);
		break;
	case PACKET_TRANSACTION_FAIL:
	case PACKET_DISCARD:
		flow_stop(flow, packet->position);
		/* fall through */
	case PACKET_TRANSACTION_START:
	case PACKET_TRANSACTION_COMMIT:
	case PACKET_TIMESTAMP_MARKER:
	case PACKET_INSTRUMENTATION:
	case PACKET_EVENT:
		emit_aside(flow, packet, ELEMENT_NOTE);
		break;
	default:
		break;
	}
}
