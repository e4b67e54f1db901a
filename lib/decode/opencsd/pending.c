#include "decode/opencsd/pending.h"

#include "base/number.h"

enum { QUEUE_LIMIT = 4096, IDR0_TRANSACTION_START_IS_NO_ELEMENT = 1 << 30 };

/* Whether the architecture calls it a P0 element. */
static bool needs_commit(const struct pending *pending, enum packet_kind kind)
{
	const struct unit *unit = &pending->follower->path.trace->unit;

	if (kind == PACKET_TRANSACTION_START)
		return !(unit->idr0 & IDR0_TRANSACTION_START_IS_NO_ELEMENT);
	if (kind == PACKET_EXCEPTION_RETURN || kind == PACKET_FUNCTION_RETURN)
		return unit->profile == 'M';
	return kind == PACKET_ATOMS || kind == PACKET_EXCEPTION || kind == PACKET_Q ||
	       kind == PACKET_SOURCE_ADDRESS;
}

static bool outlives_cancel(enum packet_kind kind)
{
	return kind == PACKET_TRACE_INFO || kind == PACKET_EVENT || kind == PACKET_CYCLE_COUNT ||
	       kind == PACKET_TIMESTAMP || kind == PACKET_TIMESTAMP_MARKER;
}

static void take_out(struct pending *pending, size_t first, size_t count)
{
	struct packet *items = pending->queue.items;

	pending->queue.count -= count;
	if (count)
		memmove(items + first, items + first + count,
			(pending->queue.count - first) * sizeof *items);
}

static void commit(struct pending *pending, uint64_t count)
{
	uint64_t unseen = min_u64(count, pending->unseen);
	size_t done = 0;

	pending->unseen -= unseen;
	count -= unseen;
	pending->elements -= count;
	for (; !pending->unseen && done < pending->queue.count; done++) {
		const struct packet *packet = &pending->queue.items[done];

		if (needs_commit(pending, packet->kind) && !count--)
			break;
		follower_take(pending->follower, packet);
	}
	take_out(pending, 0, done);
}

static void cancel(struct pending *pending, uint64_t count)
{
	for (size_t i = pending->queue.count; count && i--;) {
		enum packet_kind kind = pending->queue.items[i].kind;

		count -= needs_commit(pending, kind);
		pending->elements -= needs_commit(pending, kind);
		if (!outlives_cancel(kind))
			take_out(pending, i, 1);
	}
	pending->unseen -= count;
}

/* Flips the newest atom. Addresses after it are where it did not go, but their contexts stand. */
static bool mispredict(struct pending *pending)
{
	for (size_t i = pending->queue.count; i--;) {
		struct packet *packet = &pending->queue.items[i];

		if (packet->kind == PACKET_ADDRESS)
			packet->kind = PACKET_CONTEXT;
		if (packet->kind == PACKET_ATOMS) {
			packet->atoms ^= 1;
			return true;
		}
	}
	return pending->unseen;
}

/* An element beyond the unit's depth commits the oldest. */
static void hold(struct pending *pending, const struct packet *packet)
{
	VEC_PUSH(&pending->queue, *packet);
	pending->elements += needs_commit(pending, packet->kind);
	commit(pending,
	       pending->elements + pending->unseen > pending->follower->path.trace->unit.idr8);
}

static void hold_atoms(struct pending *pending, const struct packet *packet)
{
	struct packet atom = {.kind = PACKET_ATOMS, .position = packet->position};

	for (uint32_t atoms = packet->atoms; atoms > NO_ATOMS; atoms >>= 1) {
		atom.atoms = NO_ATOMS << 1 | (atoms & 1);
		hold(pending, &atom);
	}
}

const char *pending_take(struct pending *pending, const struct packet *packet)
{
	enum packet_kind kind = packet->kind;
	bool speculates = pending->follower->path.trace->unit.idr8;
	uint64_t commits = speculates ? packet->commit : 0;

	if (kind == PACKET_DISCARD)
		pending_discard(pending);
	if (pending->queue.count >= QUEUE_LIMIT)
		return "more uncommitted packets than the limit of 4096";
	hold_atoms(pending, packet);
	if (commits > pending->elements + pending->unseen)
		return "a commit of more elements than are uncommitted";
	if (packet->cancel > pending->elements + pending->unseen)
		return "a cancel of more elements than are uncommitted";
	cancel(pending, packet->cancel);
	if (packet->mispredict && !mispredict(pending))
		return "a mispredict with no uncommitted atom";
	if (kind != PACKET_ATOMS && kind != PACKET_COMMIT && kind != PACKET_CANCEL &&
	    kind != PACKET_MISPREDICT)
		hold(pending, packet);
	commit(pending, commits);
	return NULL;
}

void pending_discard(struct pending *pending)
{
	cancel(pending, pending->elements + pending->unseen);
	commit(pending, 0);
}
