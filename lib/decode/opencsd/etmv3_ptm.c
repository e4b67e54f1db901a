#include "decode/opencsd/etmv3_ptm.h"

void older_run_gathered(struct older *older)
{
	struct path *path = &older->path;
	struct aim aim = {AIM_ADDRESS, path->address + older->gathered};
	struct opencsd_block block;

	if (older->gathered)
		older->adrift |=
			!path_approach(path, aim, &block) || !path_run(path, &block, false);
	older->gathered = 0;
}

bool older_set_context(struct older *older, const struct packet_context *from)
{
	struct path *path = &older->path;
	struct context context = path->strand->context;

	context.secure = from->secure;
	context.level = from->level;
	context.context_id = from->has_context_id ? from->context_id : context.context_id;
	context.vmid = from->has_vmid ? from->vmid : context.vmid;
	if (strand_thread_of(path->strand, &context) != path->strand->context.tid) {
		older_run_gathered(older);
		if (path->target_due)
			path_lose(path);
	}
	return strand_set_context(path->strand, path->position, &context);
}

void older_trace_on(struct older *older, bool after_overflow)
{
	struct path *path = &older->path;

	older_run_gathered(older);
	path_lose(path);
	if (after_overflow)
		path_fail(path, GAP_OVERFLOW, NULL);
	strand_emit(path->strand,
		    &(struct element){.kind = ELEMENT_TRACE_ON, .position = path->position});
}

void older_exception(struct older *older, uint32_t type)
{
	struct path *path = &older->path;
	struct element element = {.kind = ELEMENT_EXCEPTION, .position = path->position};

	older_run_gathered(older);
	element.exception.type = type;
	element.exception.has_address = path->known;
	element.exception.resume = path->known ? path->address : 0;
	path_lose(path);
	strand_emit(path->strand, &element);
}

static bool is_ptm(const struct older *older)
{
	return older->path.strand->unit.protocol == PROTOCOL_PTM;
}

static void stop(struct older *older)
{
	(is_ptm(older) ? ptm_settle : etmv3_settle)(older);
	older_run_gathered(older);
	path_lose(&older->path);
}

static void lose_sync(struct older *older, enum gap_reason reason, const char *detail)
{
	stop(older);
	if (!older->unsynced)
		path_fail(&older->path, reason, detail);
	older->unsynced = true;
}

static void take_packet(const void *self, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
			const void *parsed, uint32_t size, const uint8_t *bytes)
{
	struct older *older = (struct older *)self;
	struct path *path = &older->path;

	if (operation != OCSD_OP_DATA)
		return;
	struct packet packet =
		older_packet(&path->strand->unit, parsed, bytes, size, older->at_end);

	path->position = packet.position = opencsd_position(older->fed, index);
	if (packet.kind == PACKET_UNSYNCED) {
		lose_sync(older, GAP_NO_SYNC, NULL);
	} else if (packet.kind == PACKET_INCOMPLETE) {
		lose_sync(older, GAP_TRUNCATED, "a chunk ends inside a packet");
	} else if (packet.kind == PACKET_BAD) {
		lose_sync(older, GAP_BAD_PACKET, NULL);
	} else if (packet.kind == PACKET_SYNC && older->unsynced) {
		strand_end_gap(path->strand, path->position);
		older->unsynced = false;
	} else if (!older->unsynced) {
		(is_ptm(older) ? ptm_take : etmv3_take)(older, &packet);
	}
	older->previous = packet;
}

static void *open_decoder(void *shared, struct strand *strand)
{
	struct older *older = must_calloc(1, sizeof *older);

	(void)shared;
	older->path = path_new(strand);
	older->held = NO_ATOMS;
	older->listener =
		is_ptm(older) ? ptm_listener(older) : (struct opencsd_listener){.self = older};
	older->listener.packet = take_packet;
	older->tree = opencsd_tree_new(&strand->unit, &older->listener);
	return older;
}

static size_t feed(void *self, const uint8_t *bytes, size_t size, uint64_t position, bool last)
{
	struct older *older = self;

	if (!older->tree)
		return strand_refuse(older->path.strand, position, size, "ETMv3 with data trace");
	opencsd_lock();
	older->fed = position;
	for (size_t done = 0, used; done < size; done += used)
		if (!opencsd_tree_feed_or_reset(older->tree, position + done, bytes + done,
						size - done, &used))
			lose_sync(older, GAP_BAD_PACKET, NULL);
	older->at_end = last;
	if (last) {
		opencsd_tree_end(older->tree);
		stop(older);
	}
	opencsd_unlock();
	return size;
}

static void close_decoder(void *self)
{
	struct older *older = self;

	opencsd_tree_free(older->tree);
	path_free(&older->path);
	free(older);
}

const struct engine opencsd_older_engine = {open_decoder, feed, close_decoder};
