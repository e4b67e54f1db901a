#include "decode/flow/speculation.h"

#include "base/number.h"

/* How many elements of a packet need a commit: "P0 elements", to the architecture. */
static unsigned weight(const struct speculation *speculation, const struct packet *packet)
{
	switch (packet->kind) {
	case PACKET_ATOMS:
		return atoms_count(packet->atoms);
	case PACKET_EXCEPTION:
	case PACKET_SOURCE_ADDRESS:
	case PACKET_Q:
		return 1;
	case PACKET_TRANSACTION_START:
		return speculation->transactions_commit;
	case PACKET_EXCEPTION_RETURN:
	case PACKET_FUNCTION_RETURN:
		return speculation->returns_commit;
	default:
		return 0;
	}
}

/* These happened, whatever becomes of the instructions around them. */
static bool survives_cancel(const struct packet *packet)
{
	return packet->kind == PACKET_TIMESTAMP || packet->kind == PACKET_TIMESTAMP_MARKER ||
	       packet->kind == PACKET_EVENT || packet->kind == PACKET_TRACE_INFO;
}

static uint32_t oldest_atoms(uint32_t atoms, unsigned count)
{
	return (atoms & ((1U << count) - 1)) | 1U << count;
}

static void drop(struct packet *packet)
{
	*packet = (struct packet){.kind = PACKET_IGNORE};
}

/* Passes on `count` elements, and whatever no longer waits behind one. */
static void commit(struct speculation *speculation, uint64_t count)
{
	uint64_t unseen = min_u64(count, speculation->unseen);

	speculation->depth -= count;
	speculation->unseen -= unseen;
	count -= unseen;
	while (!speculation->unseen && speculation->oldest < speculation->held.count) {
		struct packet *packet = &speculation->held.items[speculation->oldest];
		unsigned elements = weight(speculation, packet);

		if (elements > count && count) {
			flow_take_atoms(speculation->flow,
					oldest_atoms(packet->atoms, (unsigned)count),
					packet->position);
			packet->atoms >>= count;
		}
		if (elements > count)
			break;
		flow_take(speculation->flow, packet);
		count -= elements;
		speculation->oldest++;
	}
	if (2 * speculation->oldest > speculation->held.count) {
		speculation->held.count -= speculation->oldest;
		memmove(speculation->held.items, speculation->held.items + speculation->oldest,
			speculation->held.count * sizeof(struct packet));
		speculation->oldest = 0;
	}
}

static void cancel(struct speculation *speculation, uint64_t count)
{
	speculation->depth -= count;
	for (size_t i = speculation->held.count; count && i > speculation->oldest; i--) {
		struct packet *packet = &speculation->held.items[i - 1];
		unsigned elements = weight(speculation, packet);

		if (elements > count)
			packet->atoms = oldest_atoms(packet->atoms, elements - (unsigned)count);
		else if (!survives_cancel(packet))
			drop(packet);
		count -= min_u64(count, elements);
	}
	speculation->unseen -= count;
	while (speculation->held.count > speculation->oldest &&
	       speculation->held.items[speculation->held.count - 1].kind == PACKET_IGNORE)
		speculation->held.count--;
}

/* Flips the newest atom; the addresses after it were where it did not go. */
static bool mispredict(struct speculation *speculation)
{
	for (size_t i = speculation->held.count; i > speculation->oldest; i--) {
		struct packet *packet = &speculation->held.items[i - 1];

		if (packet->kind == PACKET_ATOMS) {
			packet->atoms ^= (1U << atoms_count(packet->atoms)) >> 1;
			return true;
		}
		if (packet->kind == PACKET_ADDRESS)
			packet->kind = PACKET_CONTEXT;
	}
	return speculation->unseen;
}

static void hold(struct speculation *speculation, const struct packet *packet)
{
	speculation->depth += weight(speculation, packet);
	VEC_PUSH(&speculation->held, *packet);
	commit(speculation,
	       speculation->depth - min_u64(speculation->depth, speculation->depth_limit));
}

static const char *revise(struct speculation *speculation, const struct packet *packet)
{
	if (packet->atoms != NO_ATOMS)
		hold(speculation, &(struct packet){.kind = PACKET_ATOMS,
						   .atoms = packet->atoms,
						   .position = packet->position});
	if (packet->cancel > speculation->depth)
		return "a cancel of more elements than are uncommitted";
	cancel(speculation, packet->cancel);
	if (packet->mispredict && !mispredict(speculation))
		return "a mispredict with no uncommitted atom";
	commit(speculation, 0);
	return NULL;
}

const char *speculation_take(struct speculation *speculation, const struct packet *packet)
{
	if (packet->kind == PACKET_CANCEL || packet->kind == PACKET_MISPREDICT)
		return revise(speculation, packet);
	if (!speculation->depth_limit) {
		flow_take(speculation->flow, packet);
		return NULL;
	}
	if (packet->kind == PACKET_DISCARD)
		speculation_discard(speculation);
	if (speculation->held.count - speculation->oldest >= SPECULATION_PACKET_LIMIT)
		return "more uncommitted packets than the limit of 4096";
	if (packet->commit > speculation->depth)
		return "a commit of more elements than are uncommitted";
	if (packet->kind != PACKET_COMMIT && packet->kind != PACKET_CYCLE_COUNT)
		hold(speculation, packet);
	commit(speculation, packet->commit);
	/* A count ends at the last commit: what is still speculative belongs to the next. */
	if (packet->kind == PACKET_CYCLE_COUNT)
		flow_take(speculation->flow, packet);
	return NULL;
}

void speculation_discard(struct speculation *speculation)
{
	cancel(speculation, speculation->depth);
	commit(speculation, 0);
}
