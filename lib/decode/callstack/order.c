#include "decode/callstack/order.h"

#include "arm/registers.h"
#include "base/number.h"
#include "base/table.h"
#include "decode/callstack/byte_queues.h"
#include "decode/callstack/turns.h"

enum {
	/* Always held, since the times of chunks are only the recorder's. */
	ORDER_SLACK = 8 << 20,
	/* A turn with no timestamp in this many bytes takes the date of the one before. */
	UNDATED_LIMIT = 256 << 10,
};

/* In a queue, each is followed by its bytes. */
struct trace_slice {
	struct piece piece;
	uint64_t ticks;
	uint64_t stream_number; /* counts trace streams as they begin, and breaks ties */
	size_t size;
	bool dated;    /* by a timestamp of its own turn */
	bool can_wait; /* its unit has timestamps, and is not the only one */
	bool is_gap;
	enum gap_reason reason;
};

struct unit_slices {
	uint32_t key;
	struct byte_queue waiting; /* all but the header of the first */
	struct trace_slice first;
	size_t count;

	bool in_trace_stream, has_dates;
	struct trace_slice next; /* what `uncut` will become */
	struct buffer uncut;
	size_t scanned;
	struct turn_scanner scanner;
};

struct order {
	struct order_listener listener;
	struct queue_store store;
	struct table queues;
	VEC(uint32_t) heap; /* the indices of the queues that hold slices, the earliest first */
	struct buffer bytes;
	uint64_t held, trace_streams;
	uint64_t latest_held, latest_released;
	struct disorder disorder;

	struct piece arriving;	   /* the last that was added */
	uint64_t settled_until;	   /* no trace that is still to come is from before this time */
	VEC(enum gap_reason) gaps; /* that came after `arriving` */
};

struct order *order_new(struct order_listener listener)
{
	struct order order = {.listener = listener,
			      .store = queue_store_new(),
			      .queues = TABLE_OF(struct unit_slices)};

	return must_memdup(&order, sizeof order);
}

void order_free(struct order *order)
{
	if (!order)
		return;
	TABLE_EACH (struct unit_slices, queue, &order->queues) {
		byte_queue_clear(&order->store, &queue->waiting);
		buffer_free(&queue->uncut);
	}
	queue_store_free(&order->store);
	table_free(&order->queues);
	VEC_FREE(&order->heap);
	VEC_FREE(&order->gaps);
	buffer_free(&order->bytes);
	free(order);
}

static struct unit_slices *heap_queue(const struct order *order, size_t index)
{
	return table_at(&order->queues, order->heap.items[index]);
}

static bool comes_before(const struct order *order, size_t left, size_t right)
{
	const struct trace_slice *a = &heap_queue(order, left)->first;
	const struct trace_slice *b = &heap_queue(order, right)->first;

	return a->ticks != b->ticks ? a->ticks < b->ticks : a->stream_number < b->stream_number;
}

/* Swaps a place in the heap with its parent, if it comes before that. */
static bool rises(struct order *order, size_t index)
{
	size_t parent = (index - 1) / 2;
	uint32_t queue = order->heap.items[index];

	if (!comes_before(order, index, parent))
		return false;
	order->heap.items[index] = order->heap.items[parent];
	order->heap.items[parent] = queue;
	return true;
}

static void sink_earliest(struct order *order)
{
	for (size_t child = 1; child < order->heap.count; child = 2 * child + 1) {
		child += child + 1 < order->heap.count && comes_before(order, child + 1, child);
		if (!rises(order, child))
			break;
	}
}

static int hold(struct order *order, struct unit_slices *queue, const struct trace_slice *slice,
		const uint8_t *bytes, struct error *error)
{
	order->held += sizeof *slice + slice->size;
	order->latest_held = max_u64(order->latest_held, slice->ticks);
	if (!queue->count++) {
		queue->first = *slice;
		VEC_PUSH(&order->heap, (uint32_t)table_index(&order->queues, queue));
		for (size_t i = order->heap.count - 1; i && rises(order, i);)
			i = (i - 1) / 2;
	} else if (byte_queue_write(&order->store, &queue->waiting, slice, sizeof *slice, error)) {
		return -1;
	}
	return byte_queue_write(&order->store, &queue->waiting, bytes, slice->size, error);
}

static int release_earliest(struct order *order, struct error *error)
{
	struct unit_slices *queue = heap_queue(order, 0);
	struct trace_slice slice = queue->first;
	uint8_t *bytes = buffer_reserve(&order->bytes, slice.size);

	if (byte_queue_read(&order->store, &queue->waiting, bytes, slice.size, error) ||
	    (--queue->count &&
	     byte_queue_read(&order->store, &queue->waiting, &queue->first, sizeof slice, error)))
		return -1;
	if (!queue->count)
		order->heap.items[0] = order->heap.items[--order->heap.count];
	sink_earliest(order);
	order->held -= sizeof slice + slice.size;
	if (slice.dated)
		order->latest_released = max_u64(order->latest_released, slice.ticks);
	if (slice.is_gap)
		order->listener.gap(order->listener.self, slice.reason);
	else
		order->listener.piece(order->listener.self, &slice.piece, bytes, slice.size);
	return 0;
}

/* Makes a slice of the bytes of `uncut` from `*from` to `until`. */
static int cut(struct order *order, struct unit_slices *queue, size_t *from, size_t until,
	       bool dated, struct error *error)
{
	struct trace_slice slice = queue->next;
	const uint8_t *bytes = until ? queue->uncut.bytes + *from : NULL;

	slice.ticks = queue->scanner.ticks;
	slice.size = until - *from;
	slice.dated = dated;
	slice.piece.more |= until < queue->uncut.size;
	if (dated && slice.can_wait && slice.ticks < order->latest_released)
		order->disorder.late += slice.size;
	queue->has_dates |= dated;
	order->disorder.undated += queue->has_dates ? 0 : slice.size;
	queue->next.piece.position += slice.size;
	queue->next.piece.barrier = false;
	*from = until;
	return hold(order, queue, &slice, bytes, error);
}

static int cut_rest(struct order *order, struct unit_slices *queue, size_t from,
		    struct error *error)
{
	int result = cut(order, queue, &from, queue->uncut.size, queue->scanner.dated, error);

	buffer_free(&queue->uncut);
	queue->scanned = 0;
	return result;
}

/* Leaves in `uncut` a part of a packet, or a turn that waits for its date. */
static int cut_turns(struct order *order, struct unit_slices *queue, struct error *error)
{
	struct turn_scanner *scanner = &queue->scanner;
	struct buffer *uncut = &queue->uncut;
	size_t from = 0;
	size_t opening;

	while (turn_scanner_next(scanner, uncut->bytes, uncut->size, &queue->scanned, &opening))
		if (cut(order, queue, &from, queue->scanned - opening, true, error))
			return -1;
	if (!queue->next.piece.more)
		return cut_rest(order, queue, from, error);
	if ((scanner->dated || queue->scanned - from > UNDATED_LIMIT) &&
	    cut(order, queue, &from, queue->scanned, scanner->dated, error))
		return -1;
	buffer_drop_front(uncut, from);
	queue->scanned -= from;
	return 0;
}

static bool has_timestamps(const struct unit *unit)
{
	return unit_is_etmv4_or_ete(unit) && unit->configr & TRCCONFIGR_TS;
}

/* For the first piece of a trace stream, or the first after a barrier. */
static int start_scanning(struct order *order, struct unit_slices *queue, const struct unit *unit,
			  const struct piece *piece, struct error *error)
{
	if (queue->uncut.size && cut_rest(order, queue, 0, error))
		return -1;
	if (!queue->in_trace_stream || queue->next.piece.chunk.number != piece->chunk.number) {
		queue->next.stream_number = order->trace_streams++;
		queue->scanner.ticks = order->latest_held;
		queue->has_dates = false;
	}
	queue->next.piece = *piece;
	queue->scanner.parser = parser_for(unit);
	queue->scanner.dated = queue->scanner.resumes = false;
	return 0;
}

static int hold_gaps(struct order *order, struct error *error)
{
	VEC_EACH (reason, &order->gaps) {
		struct unit_slices *queue = table_find(&order->queues, &order->arriving.unit);
		struct trace_slice slice = {.ticks = queue->scanner.ticks,
					    .stream_number = queue->next.stream_number,
					    .is_gap = true,
					    .reason = *reason};

		if (hold(order, queue, &slice, NULL, error))
			return -1;
	}
	order->gaps.count = 0;
	return 0;
}

static bool earliest_is_due(const struct order *order)
{
	const struct trace_slice *slice = &heap_queue(order, 0)->first;

	return !slice->can_wait || slice->piece.chunk.time <= order->settled_until;
}

static int release_due(struct order *order, uint64_t slack, struct error *error)
{
	while (order->held > slack && earliest_is_due(order))
		if (release_earliest(order, error))
			return -1;
	return 0;
}

int order_add(struct order *order, const struct unit *unit, bool only_unit,
	      const struct piece *piece, const uint8_t *bytes, size_t size, struct error *error)
{
	struct unit_slices *queue = table_add(&order->queues, &unit->id, NULL);
	bool goes_on = queue->in_trace_stream && !piece->barrier &&
		       queue->next.piece.chunk.number == piece->chunk.number;

	if (hold_gaps(order, error) ||
	    (!goes_on && start_scanning(order, queue, unit, piece, error)))
		return -1;
	if (piece->chunk.number != order->arriving.chunk.number)
		order->settled_until =
			max_u64(order->settled_until, order->arriving.chunk.next_start_time);
	order->arriving = *piece;
	queue->in_trace_stream = queue->next.piece.more = piece->more;
	queue->next.can_wait = has_timestamps(unit) && !only_unit;
	buffer_append(&queue->uncut, bytes, size);
	if (queue->next.can_wait ? cut_turns(order, queue, error)
				 : cut_rest(order, queue, 0, error))
		return -1;
	return release_due(order, ORDER_SLACK, error);
}

int order_release(struct order *order, uint64_t time, struct error *error)
{
	order->settled_until = time;
	return hold_gaps(order, error) ? -1 : release_due(order, 0, error);
}

void order_add_gap(struct order *order, enum gap_reason reason)
{
	if (order->heap.count)
		VEC_PUSH(&order->gaps, reason);
	else
		order->listener.gap(order->listener.self, reason);
}

int order_flush(struct order *order, struct error *error)
{
	TABLE_EACH (struct unit_slices, queue, &order->queues) {
		if (!queue->uncut.size)
			continue;
		/* The rest of a packet may be lost to the scanner, which finds its place again. */
		queue->scanner.parser.synced &= queue->scanned == queue->uncut.size;
		if (cut_rest(order, queue, 0, error))
			return -1;
	}
	if (hold_gaps(order, error))
		return -1;
	while (order->heap.count)
		if (release_earliest(order, error))
			return -1;
	return 0;
}

struct disorder order_disorder(const struct order *order)
{
	return order->disorder;
}
