#include "decode/opencsd/etmv3_ptm.h"

void etmv3_ptm_run_gathered(struct etmv3_ptm *decoder)
{
	struct path *path = &decoder->path;
	struct aim aim = {AIM_ADDRESS, path->address + decoder->gathered};
	struct opencsd_block block;

	if (decoder->gathered)
		decoder->out_of_sync |=
			!path_approach(path, aim, &block) || !path_run(path, &block, false);
	decoder->gathered = 0;
}

bool etmv3_ptm_set_context(struct etmv3_ptm *decoder, const struct packet_context *from)
{
	struct path *path = &decoder->path;
	struct context context = path->trace->context;

	context.secure = from->secure;
	context.level = from->level;
	context.context_id = from->has_context_id ? from->context_id : context.context_id;
	context.vmid = from->has_vmid ? from->vmid : context.vmid;
	if (trace_stream_thread_of(path->trace, &context) != path->trace->context.tid) {
		etmv3_ptm_run_gathered(decoder);
		if (path->target_due)
			path_lose(path);
	}
	return trace_stream_set_context(path->trace, path->position, &context);
}

void etmv3_ptm_trace_on(struct etmv3_ptm *decoder, bool after_overflow)
{
	struct path *path = &decoder->path;

	etmv3_ptm_run_gathered(decoder);
	path_lose(path);
	if (after_overflow)
		path_fail(path, GAP_OVERFLOW, NULL);
	trace_stream_emit(path->trace,
			  &(struct element){.kind = ELEMENT_TRACE_ON, .position = path->position});
}

void etmv3_ptm_exception(struct etmv3_ptm *decoder, uint32_t type)
{
	struct path *path = &decoder->path;
	struct element element = {.kind = ELEMENT_EXCEPTION, .position = path->position};

	etmv3_ptm_run_gathered(decoder);
	element.exception.type = type;
	element.exception.has_address = path->known;
	element.exception.resume = path->known ? path->address : 0;
	path_lose(path);
	trace_stream_emit(path->trace, &element);
}

static bool is_ptm(const struct etmv3_ptm *decoder)
{
	return decoder->path.trace->unit.protocol == PROTOCOL_PTM;
}

static void stop(struct etmv3_ptm *decoder)
{
	(is_ptm(decoder) ? ptm_settle : etmv3_settle)(decoder);
	etmv3_ptm_run_gathered(decoder);
	path_lose(&decoder->path);
}

static void lose_sync(struct etmv3_ptm *decoder, enum gap_reason reason, const char *detail)
{
	stop(decoder);
	if (!decoder->unsynced)
		path_fail(&decoder->path, reason, detail);
	decoder->unsynced = true;
}

static void take_packet(const void *self, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
			const void *parsed, uint32_t size, const uint8_t *bytes)
{
	struct etmv3_ptm *decoder = (struct etmv3_ptm *)self;
	struct path *path = &decoder->path;

	if (operation != OCSD_OP_DATA)
		return;
	struct packet packet =
		etmv3_ptm_packet(&path->trace->unit, parsed, bytes, size, decoder->at_end);

	path->position = packet.position = opencsd_position(decoder->fed, index);
	if (packet.kind == PACKET_UNSYNCED) {
		lose_sync(decoder, GAP_NO_SYNC, NULL);
	} else if (packet.kind == PACKET_INCOMPLETE) {
		lose_sync(decoder, GAP_TRUNCATED, "a chunk ends inside a packet");
	} else if (packet.kind == PACKET_BAD) {
		lose_sync(decoder, GAP_BAD_PACKET, NULL);
	} else if (packet.kind == PACKET_SYNC && decoder->unsynced) {
		trace_stream_end_gap(path->trace, path->position);
		decoder->unsynced = false;
	} else if (!decoder->unsynced) {
		(is_ptm(decoder) ? ptm_take : etmv3_take)(decoder, &packet);
	}
	decoder->previous = packet;
}

static void *open_decoder(void *shared, struct trace_stream *trace)
{
	struct etmv3_ptm *decoder = must_calloc(1, sizeof *decoder);

	(void)shared;
	decoder->path = path_new(trace);
	decoder->held = NO_ATOMS;
	decoder->listener = is_ptm(decoder) ? ptm_listener(decoder)
					    : (struct opencsd_listener){.self = decoder};
	decoder->listener.packet = take_packet;
	decoder->tree = opencsd_tree_new(&trace->unit, &decoder->listener);
	return decoder;
}

static size_t feed(void *self, const uint8_t *bytes, size_t size, uint64_t position, bool last)
{
	struct etmv3_ptm *decoder = self;

	if (!decoder->tree)
		return trace_stream_refuse(decoder->path.trace, position, size,
					   "ETMv3 with data trace");
	opencsd_lock();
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

	opencsd_tree_free(decoder->tree);
	path_free(&decoder->path);
	free(decoder);
}

const struct engine opencsd_etmv3_ptm_engine = {open_decoder, feed, close_decoder};
