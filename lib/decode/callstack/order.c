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
	uint64_t strand; /* counts strands as they begin, and breaks ties */
	size_t size;
	uint8_t bytes[];
};

/* One unit's slices. A turn is what lies between two places where the thread may change. */
struct lane {
	uint32_t key;
	struct slice *first, *last;
	struct slice *undated; /* the first of those that wait for their turn's timestamp */
	bool in_strand, turn_is_dated;
	uint64_t chunk, strand, ticks;
	uint32_t context_id, vmid;
	struct parser parser;
	struct buffer unparsed;
};

struct order {
	order_listener *listener;
	void *self;
	struct table lanes;
	VEC(uint32_t) busy; /* the indices of the lanes that hold slices */
	size_t held;
	uint64_t strands, latest;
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

	*order = (struct order){.listener = listener, .self = self, .lanes = TABLE_OF(struct lane)};
	return order;
}

void order_free(struct order *order)
{
	if (!order)
		return;
	TABLE_EACH (struct lane, lane, &order->lanes) {
		for (struct slice *slice = lane->first, *next; slice; slice = next) {
			next = slice->next;
			free(slice);
		}
		buffer_free(&lane->unparsed);
	}
	table_free(&order->lanes);
	VEC_FREE(&order->busy);
	free(order);
}

static void hold(struct order *order, struct lane *lane, struct remainder *rest, size_t size)
{
	struct slice *slice = must_malloc(sizeof *slice + size);

	*slice = (struct slice){NULL, rest->piece, lane->ticks, lane->strand, size};
	slice->piece.more |= size < rest->size;
	if (size) {
		memcpy(slice->bytes, rest->bytes, size);
		rest->bytes += size;
	}
	rest->size -= size;
	rest->piece.position += size;
	rest->piece.barrier = false;

	if (!lane->first)
		VEC_PUSH(&order->busy, (uint32_t)table_index(&order->lanes, lane));
	*(lane->first ? &lane->last->next : &lane->first) = slice;
	lane->last = slice;
	if (!lane->turn_is_dated && !lane->undated)
		lane->undated = slice;
	order->held += sizeof *slice + size;
}

static void date_turn(struct order *order, struct lane *lane, uint64_t ticks)
{
	for (struct slice *slice = lane->undated; slice; slice = slice->next)
		slice->ticks = ticks;
	lane->undated = NULL;
	lane->turn_is_dated = true;
	lane->ticks = ticks;
	order->latest = max_u64(order->latest, ticks);
}

static bool may_change_thread(struct lane *lane, const struct packet *packet)
{
	const struct packet_context *context = &packet->context;
	uint32_t context_id = context->has_context_id ? context->context_id : lane->context_id;
	uint32_t vmid = context->has_vmid ? context->vmid : lane->vmid;
	bool changes = context_id != lane->context_id || vmid != lane->vmid;

	lane->context_id = context_id;
	lane->vmid = vmid;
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

static void cut_into_turns(struct order *order, struct lane *lane, struct remainder *rest)
{
	struct buffer *unparsed = &lane->unparsed;
	size_t held = unparsed->size, at = 0;

	buffer_append(unparsed, rest->bytes, rest->size);
	while (at < unparsed->size) {
		struct packet packet;

		if (lane->parser.synced)
			at = skip_flow(unparsed, at);
		size_t size = parser_next(&lane->parser, unparsed->bytes + at, unparsed->size - at,
					  false, &packet);

		if (!size)
			break;
		if (packet.kind == PACKET_BAD)
			lane->parser.synced = false;
		if (packet.kind == PACKET_TIMESTAMP && packet.value && !lane->turn_is_dated)
			date_turn(order, lane, packet.value);
		if (may_change_thread(lane, &packet) && lane->turn_is_dated) {
			if (at > held)
				hold(order, lane, rest, at - held);
			held = max_u64(held, at);
			lane->turn_is_dated = false;
		}
		at += size;
	}
	buffer_drop_front(unparsed, at);
}

static bool comes_before(const struct slice *a, const struct slice *b)
{
	return a->ticks != b->ticks ? a->ticks < b->ticks : a->strand < b->strand;
}

static struct lane *busy_lane(const struct order *order, size_t index)
{
	return table_at(&order->lanes, order->busy.items[index]);
}

static void release_earliest(struct order *order)
{
	size_t earliest = 0;

	for (size_t i = 1; i < order->busy.count; i++)
		if (comes_before(busy_lane(order, i)->first, busy_lane(order, earliest)->first))
			earliest = i;
	struct lane *lane = busy_lane(order, earliest);
	struct slice *slice = lane->first;

	lane->first = slice->next;
	if (lane->undated == slice)
		lane->undated = slice->next;
	if (!lane->first)
		order->busy.items[earliest] = order->busy.items[--order->busy.count];
	order->held -= sizeof *slice + slice->size;
	order->listener(order->self, &slice->piece, slice->bytes, slice->size);
	free(slice);
}

static void start_parsing(struct lane *lane, const struct unit *unit)
{
	lane->parser = parser_for(unit);
	lane->unparsed.size = 0;
	lane->turn_is_dated = false;
}

static bool has_timestamps(const struct unit *unit)
{
	return unit_is_etmv4_or_ete(unit) && unit->configr & CONFIG_TIMESTAMPS;
}

void order_add(struct order *order, const struct unit *unit, const struct piece *piece,
	       const uint8_t *bytes, size_t size)
{
	struct lane *lane = table_add(&order->lanes, &unit->id, NULL);
	struct remainder rest = {*piece, bytes, size};
	bool begins = !lane->in_strand || lane->chunk != piece->chunk.number;

	if (begins) {
		lane->chunk = piece->chunk.number;
		lane->strand = order->strands++;
		lane->ticks = order->latest;
		lane->undated = NULL;
	}
	if (begins || piece->barrier)
		start_parsing(lane, unit);
	lane->in_strand = piece->more;
	if (has_timestamps(unit))
		cut_into_turns(order, lane, &rest);
	hold(order, lane, &rest, rest.size);
	if (!piece->more)
		buffer_free(&lane->unparsed);
	while (order->held > ORDER_WINDOW_LIMIT)
		release_earliest(order);
}

void order_flush(struct order *order)
{
	while (order->busy.count)
		release_earliest(order);
}
