#include "decode/opencsd/etmv3_ptm.h"

#include "decode/flow/engine_state.h"

void etmv3_ptm_run_to(struct etmv3_ptm *decoder, enum stop_kind kind, uint64_t address, bool taken)
{
	struct run run;

	decoder->gathered = 0;
	if (flow_travel(&decoder->flow, (struct stop_condition){kind, address, decoder->position},
			&run))
		flow_finish_run(&decoder->flow, &run, taken, decoder->position);
	decoder->out_of_sync |= decoder->flow.state == FLOW_AFTER_GAP;
}

void etmv3_ptm_run_gathered(struct etmv3_ptm *decoder)
{
	if (decoder->gathered)
		etmv3_ptm_run_to(decoder, TO_ADDRESS,
				 decoder->flow.walker.address + decoder->gathered, false);
}

static bool forget_code_if(struct etmv3_ptm *decoder, bool changed)
{
	if (changed)
		walker_forget_code(&decoder->flow.walker);
	return changed;
}

bool etmv3_ptm_timestamp(struct etmv3_ptm *decoder, uint64_t ticks)
{
	return forget_code_if(decoder,
			      trace_stream_timestamp(decoder->trace, decoder->position, ticks));
}

bool etmv3_ptm_set_context(struct etmv3_ptm *decoder, const struct packet_context *from)
{
	struct trace_stream *trace = decoder->trace;
	struct context context = trace->context;

	context.secure = from->secure;
	context.level = from->level;
	context.context_id = from->has_context_id ? from->context_id : context.context_id;
	context.vmid = from->has_vmid ? from->vmid : context.vmid;
	if (trace_stream_thread_of(trace, &context) != trace->context.tid) {
		etmv3_ptm_run_gathered(decoder);
		if (decoder->flow.state == FLOW_TARGET_DUE)
			flow_stop(&decoder->flow, decoder->position);
	}
	return forget_code_if(decoder,
			      trace_stream_set_context(trace, decoder->position, &context));
}

void etmv3_ptm_trace_on(struct etmv3_ptm *decoder, bool after_overflow)
{
	etmv3_ptm_run_gathered(decoder);
	flow_stop(&decoder->flow, decoder->position);
	if (after_overflow)
		flow_lose(&decoder->flow, decoder->position, GAP_OVERFLOW, NULL);
	trace_stream_emit(decoder->trace, &(struct element){.kind = ELEMENT_TRACE_ON,
							    .position = decoder->position});
}

void etmv3_ptm_exception(struct etmv3_ptm *decoder, uint32_t type)
{
	struct element element = {.kind = ELEMENT_EXCEPTION, .position = decoder->position};

	etmv3_ptm_run_gathered(decoder);
	element.exception.type = type;
	element.exception.has_address = etmv3_ptm_has_address(decoder);
	element.exception.resume = element.exception.has_address ? decoder->flow.walker.address : 0;
	flow_stop(&decoder->flow, decoder->position);
	trace_stream_emit(decoder->trace, &element);
}

static bool is_ptm(const struct etmv3_ptm *decoder)
{
	return decoder->unit.protocol == PROTOCOL_PTM;
}

static void stop(struct etmv3_ptm *decoder)
{
	(is_ptm(decoder) ? ptm_settle : etmv3_settle)(decoder);
	etmv3_ptm_run_gathered(decoder);
	flow_stop(&decoder->flow, decoder->position);
}

static void lose_sync(struct etmv3_ptm *decoder, enum gap_reason reason, const char *detail)
{
	stop(decoder);
	if (!decoder->unsynced)
		flow_lose(&decoder->flow, decoder->position, reason, detail);
	decoder->unsynced = true;
}

static void take_packet(const void *self, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
			const void *parsed, uint32_t size, const uint8_t *bytes)
{
	struct etmv3_ptm *decoder = (struct etmv3_ptm *)self;

	if (operation != OCSD_OP_DATA)
		return;
	struct packet packet =
		etmv3_ptm_packet(&decoder->trace->unit, parsed, bytes, size, decoder->at_end);

	decoder->position = packet.position = opencsd_position(decoder->fed, index);
	if (packet.kind == PACKET_UNSYNCED) {
		lose_sync(decoder, GAP_NO_SYNC, NULL);
	} else if (packet.kind == PACKET_INCOMPLETE) {
		lose_sync(decoder, GAP_TRUNCATED, "a chunk ends inside a packet");
	} else if (packet.kind == PACKET_BAD) {
		lose_sync(decoder, GAP_BAD_PACKET, NULL);
	} else if (packet.kind == PACKET_SYNC && decoder->unsynced) {
		trace_stream_end_gap(decoder->trace, decoder->position);
		decoder->unsynced = false;
	} else if (!decoder->unsynced) {
		(is_ptm(decoder) ? ptm_take : etmv3_take)(decoder, &packet);
	}
	decoder->previous = packet;
}

static bool suits(const struct etmv3_ptm *decoder, const struct unit *unit)
{
	const struct unit *own = &decoder->unit;

	return !decoder->trace && own->protocol == unit->protocol &&
	       own->profile == unit->profile && own->etmcr == unit->etmcr &&
	       own->etmccer == unit->etmccer && own->etmidr == unit->etmidr;
}

/* One that is idle and has a tree for the unit, or else a new one. */
static struct etmv3_ptm *find_decoder(struct engine_state *state, const struct unit *unit)
{
	struct etmv3_ptm *decoder;

	VEC_EACH (old, &state->etmv3_ptm)
		if (suits(*old, unit))
			return *old;
	decoder = must_calloc(1, sizeof *decoder);
	decoder->unit = *unit;
	decoder->listener = is_ptm(decoder) ? ptm_listener(decoder)
					    : (struct opencsd_listener){.self = decoder};
	decoder->listener.packet = take_packet;
	decoder->tree = opencsd_tree_new(unit, &decoder->listener);
	VEC_PUSH(&state->etmv3_ptm, decoder);
	return decoder;
}

static void *open_decoder(void *state, struct trace_stream *trace)
{
	struct etmv3_ptm *decoder = find_decoder(state, &trace->unit);

	*decoder = (struct etmv3_ptm){decoder->unit,
				      decoder->listener,
				      decoder->tree,
				      trace,
				      .flow.walker = engine_state_walker(state, trace),
				      .held = NO_ATOMS};
	return decoder;
}

static size_t feed(void *self, const uint8_t *bytes, size_t size, uint64_t position, bool last)
{
	struct etmv3_ptm *decoder = self;

	if (!decoder->tree)
		return trace_stream_refuse(decoder->trace, position, size, "ETMv3 with data trace");
	opencsd_lock();
	walker_forget_code(&decoder->flow.walker);
	decoder->fed = position;
	for (size_t done = 0, used; done < size; done += used)
		if (!opencsd_tree_feed_or_reset(decoder->tree, position + done, bytes + done,
						size - done, &used))
			lose_sync(decoder, GAP_BAD_PACKET, NULL);
	decoder->at_end = last;
	if (last) {
		opencsd_tree_end(decoder->tree);
		stop(decoder);
	}
	opencsd_unlock();
	return size;
}

static void close_decoder(void *self)
{
	struct etmv3_ptm *decoder = self;

	decoder->unsynced = true; /* so that nothing is heard of the reset */
	if (decoder->tree)
		opencsd_tree_reset(decoder->tree);
	if (decoder->tree && is_ptm(decoder))
		opencsd_tree_forget_code(decoder->tree, &decoder->listener);
	decoder->trace = NULL;
}

void etmv3_ptm_free(struct etmv3_ptm *decoder)
{
	opencsd_tree_free(decoder->tree);
	free(decoder);
}

const struct engine etmv3_ptm_engine = {open_decoder, feed, close_decoder};
