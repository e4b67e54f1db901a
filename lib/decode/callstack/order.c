#include "decode/callstack/order.h"

#include "arm/packet.h"
#include "arm/registers.h"
#include "base/bytes.h"
#include "base/number.h"
#include "base/table.h"

struct slice {
	struct slice *next;
	struct piece piece;
	uint64_t ticks;
	uint64_t stream_number; /* counts trace streams as they begin, and breaks ties */
	size_t size;
	uint8_t bytes[];
};

/* One unit's slices. A turn is what lies between two places where the thread may change. */
struct unit_slices {
	uint32_t key;
	struct slice *first, *last;
	struct slice *undated; /* the first of those that wait for their turn's timestamp */
	bool in_trace_stream, turn_is_dated;
	uint64_t chunk, stream_number, ticks;
	uint32_t context_id, vmid;
	struct parser parser;
	struct buffer unparsed;
};

struct order {
	order_listener *listener;
	void *self;
	struct table queues;
	VEC(uint32_t) busy; /* the indices of the queues that hold slices */
	size_t held;
	uint64_t trace_streams, latest;
};

/* What is left of one record's bytes. */
struct remainder {
	struct piece piece;
	const uint8_t *bytes;
	size_t size;
};

struct order *order_new(order_listener *listener, void *self)
{
	struct order *order = must_malloc(sizeof *order);

	*order = (struct order){
		.listener = listener, .self = self, .queues = TABLE_OF(struct unit_slices)};
	return order;
}

void order_free(struct order *order)
{
	if (!order)
		return;
	TABLE_EACH (struct unit_slices, queue, &order->queues) {
		for (struct slice *slice = queue->first, *next; slice; slice = next) {
			next = slice->next;
			free(slice);
		}
		buffer_free(&queue->unparsed);
	}
	table_free(&order->queues);
	VEC_FREE(&order->busy);
	free(order);
}

static void hold(struct order *order, struct unit_slices *queue, struct remainder *rest,
		 size_t size)
{
	struct slice *slice = must_malloc(sizeof *slice + size);

	*slice = (struct slice){NULL, rest->piece, queue->ticks, queue->stream_number, size};
	slice->piece.more |= size < rest->size;
	if (size) {
		memcpy(slice->bytes, rest->bytes, size);
		rest->bytes += size;
	}
	rest->size -= size;
	rest->piece.position += size;
	rest->piece.barrier = false;

	if (!queue->first)
		VEC_PUSH(&order->busy, (uint32_t)table_index(&order->queues, queue));
	*(queue->first ? &queue->last->next : &queue->first) = slice;
	queue->last = slice;
	if (!queue->turn_is_dated && !queue->undated)
		queue->undated = slice;
	order->held += sizeof *slice + size;
}

static void date_turn(struct order *order, struct unit_slices *queue, uint64_t ticks)
{
	for (struct slice *slice = queue->undated; slice; slice = slice->next)
		slice->ticks = ticks;
	queue->undated = NULL;
	queue->turn_is_dated = true;
	queue->ticks = ticks;
	order->latest = max_u64(order->latest, ticks);
}

static bool may_change_thread(struct unit_slices *queue, const struct packet *packet)
{
	const struct packet_context *context = &packet->context;
	uint32_t context_id = context->has_context_id ? context->context_id : queue->context_id;
	uint32_t vmid = context->has_vmid ? context->vmid : queue->vmid;
	bool changes = context_id != queue->context_id || vmid != queue->vmid;

	queue->context_id = context_id;
	queue->vmid = vmid;
	return changes || packet->kind == PACKET_TRACE_ON || packet->kind == PACKET_OVERFLOW;
}

/* Steps over atoms and the commonest addresses, which are most of a trace. Leaves a byte. */
static size_t skip_flow(const struct buffer *unparsed, size_t at)
{
	enum { MATCH = 0x90, SHORT = 0x95, LONG = 0x9a, LONG_SIZE = 5 };
	const uint8_t *bytes = unparsed->bytes;

	while (unparsed->size - at > sizeof(uint64_t) + LONG_SIZE) {
		uint64_t word = load_u64(bytes + at);
		uint64_t others = ~(word & word << 1) & 0x8080808080808080U; /* bytes under 0xc0 */

		if (!others) {
			at += sizeof word;
			continue;
		}
		at += (size_t)__builtin_ctzll(others) / 8;
		if (bytes[at] == SHORT)
			at += 2 + (bytes[at + 1] >> 7);
		else if (bytes[at] == LONG)
			at += LONG_SIZE;
		else if (bytes[at] >= MATCH && bytes[at] < MATCH + ADDRESS_HISTORY)
			at++;
		else
			break;
	}
	return at;
}

static void cut_into_turns(struct order *order, struct unit_slices *queue, struct remainder *rest)
{
	struct buffer *unparsed = &queue->unparsed;
	size_t held = unparsed->size, at = 0;

	buffer_append(unparsed, rest->bytes, rest->size);
	while (at < unparsed->size) {
		struct packet packet;

		if (queue->parser.synced)
			at = skip_flow(unparsed, at);
		size_t size = parser_next(&queue->parser, unparsed->bytes + at, unparsed->size - at,
					  false, &packet);

		if (!size)
			break;
		if (packet.kind == PACKET_BAD)
			queue->parser.synced = false;
		if (packet.kind == PACKET_TIMESTAMP && packet.value && !queue->turn_is_dated)
			date_turn(order, queue, packet.value);
		if (may_change_thread(queue, &packet) && queue->turn_is_dated) {
			if (at > held)
				hold(order, queue, rest, at - held);
			held = max_u64(held, at);
			queue->turn_is_dated = false;
		}
		at += size;
	}
	buffer_drop_front(unparsed, at);
}

static bool comes_before(const struct slice *a, const struct slice *b)
{
	return a->ticks != b->ticks ? a->ticks < b->ticks : a->stream_number < b->stream_number;
}

static struct unit_slices *busy_queue(const struct order *order, size_t index)
{
	return table_at(&order->queues, order->busy.items[index]);
}

static void release_earliest(struct order *order)
{
	size_t earliest = 0;

	for (size_t i = 1; i < order->busy.count; i++)
		if (comes_before(busy_queue(order, i)->first, busy_queue(order, earliest)->first))
			earliest = i;
	struct unit_slices *queue = busy_queue(order, earliest);
	struct slice *slice = queue->first;

	queue->first = slice->next;
	if (queue->undated == slice)
		queue->undated = slice->next;
	if (!queue->first)
		order->busy.items[earliest] = order->busy.items[--order->busy.count];
	order->held -= sizeof *slice + slice->size;
	order->listener(order->self, &slice->piece, slice->bytes, slice->size);
	free(slice);
}

static void start_parsing(struct unit_slices *queue, const struct unit *unit)
{
	queue->parser = parser_for(unit);
	queue->unparsed.size = 0;
	queue->turn_is_dated = false;
}

static bool has_timestamps(const struct unit *unit)
{
	return unit_is_etmv4_or_ete(unit) && unit->configr & TRCCONFIGR_TS;
}

void order_add(struct order *order, const struct unit *unit, const struct piece *piece,
	       const uint8_t *bytes, size_t size)
{
	struct unit_slices *queue = table_add(&order->queues, &unit->id, NULL);
	struct remainder rest = {*piece, bytes, size};
	bool begins = !queue->in_trace_stream || queue->chunk != piece->chunk.number;

	if (begins) {
		queue->chunk = piece->chunk.number;
		queue->stream_number = order->trace_streams++;
		queue->ticks = order->latest;
		queue->undated = NULL;
	}
	if (begins || piece->barrier)
		start_parsing(queue, unit);
	queue->in_trace_stream = piece->more;
	if (has_timestamps(unit))
		cut_into_turns(order, queue, &rest);
	hold(order, queue, &rest, rest.size);
	if (!piece->more)
		buffer_free(&queue->unparsed);
	while (order->held > ORDER_WINDOW_LIMIT)
		release_earliest(order);
}

void order_flush(struct order *order)
{
	while (order->busy.count)
		release_earliest(order);
}
