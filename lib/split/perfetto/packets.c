#include "split/perfetto/packets.h"

#include "base/bytes.h"
#include "base/number.h"
#include "split/input/decompress.h"
#include "split/input/protobuf.h"

#include <inttypes.h>

enum {
	WIRE_VARINT = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5,
	PACKET_TAG = 1 << 3 | WIRE_BYTES,
	HEADER_SIZE_MAX = 11, /* the tag and a length */
	WINDOW_SIZE = 256 << 10,
};

struct packet_walk {
	struct input *input;
	const struct packet_visitor *visitor;
	uint64_t offset; /* of the packet in the file */
	struct buffer window, plain;
	uint64_t window_offset;
	struct arena outer, inner;
};

static bool skip_field(struct cursor *cursor)
{
	uint64_t tag = cursor_uleb128(cursor);
	uint64_t wire = tag & 7;

	if (wire == WIRE_VARINT)
		cursor_uleb128(cursor);
	else if (wire == WIRE_BYTES)
		cursor_take(cursor, cursor_uleb128(cursor));
	else if (wire == WIRE_64_BITS || wire == WIRE_32_BITS)
		cursor_take(cursor, wire == WIRE_64_BITS ? 8 : 4);
	else
		return false;
	return tag >> 3 || cursor->overrun;
}

/* A trace has no magic, but its head is packets, and they are fields. Text that begins with a
 * newline can look like that, so some byte must also be one that text does not have. */
bool packets_recognise(const uint8_t *head, size_t size)
{
	struct cursor trace = {head, size, false};
	bool binary = false;

	for (size_t i = 0; i < size; i++)
		binary |= head[i] < '\t' || (head[i] > '\r' && head[i] < ' ') || head[i] > '~';
	for (int packets = 0; packets < 2 && trace.left; packets++) {
		if (cursor_u8(&trace) != PACKET_TAG)
			return false;

		uint64_t length = cursor_uleb128(&trace);
		struct cursor packet = {trace.at, min_u64(length, trace.left), false};

		cursor_take(&trace, length);
		while (packet.left)
			if (!skip_field(&packet) || (packet.overrun && !trace.overrun))
				return false;
	}
	return binary;
}

/* Turns the message in `error` into a loss. */
static int lose(struct packet_walk *walk, enum gap_reason reason, uint64_t bytes,
		struct error *error)
{
	error_prefix(error, "%s: byte %" PRIu64, walk->input->name, walk->offset);
	if (walk->visitor->loss)
		walk->visitor->loss(
			walk->visitor->context,
			&(struct gap){.reason = reason, .bytes = bytes, .detail = error->message});
	return 0;
}

static const ProtobufCBinaryData *compressed_part(const Perfetto__Packet *packet)
{
	if (packet->has_zlib_packets)
		return &packet->zlib_packets;
	return packet->has_zstd_packets ? &packet->zstd_packets : NULL;
}

static int visit(struct packet_walk *walk, const uint8_t *bytes, size_t size, struct arena *arena,
		 struct error *error);

/* NOLINTNEXTLINE(misc-no-recursion): packets nest only once */
static int visit_compressed(struct packet_walk *walk, const ProtobufCBinaryData *packed,
			    struct error *error)
{
	struct buffer *plain = &walk->plain;

	if (decompress(packed->data, packed->len, PERFETTO_PACKET_LIMIT, plain, error))
		return plain->size > PERFETTO_PACKET_LIMIT
			       ? -1
			       : lose(walk, GAP_DAMAGED, packed->len, error);
	for (struct cursor trace = {plain->bytes, plain->size, false}; trace.left;) {
		size_t left = trace.left;
		bool tagged = cursor_u8(&trace) == PACKET_TAG;
		uint64_t size = cursor_uleb128(&trace);
		const uint8_t *bytes = cursor_take(&trace, size);

		if (!tagged || trace.overrun) {
			error_set(error, "the compressed data is not whole packets");
			return lose(walk, GAP_DAMAGED, left, error);
		}
		if (visit(walk, bytes, size, &walk->inner, error))
			return -1;
	}
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): packets nest only once */
static int visit(struct packet_walk *walk, const uint8_t *bytes, size_t size, struct arena *arena,
		 struct error *error)
{
	const Perfetto__Packet *packet = protobuf_unpack(&perfetto__packet__descriptor, bytes, size,
							 PERFETTO_UNPACKED_LIMIT, arena, error);

	if (!packet)
		return lose(walk, GAP_DAMAGED, size, error);
	if (!compressed_part(packet))
		return walk->visitor->packet(walk->visitor->context, packet, error);
	if (arena == &walk->inner)
		return error_set(error, "compressed packets are nested beyond the limit of 1");
	return visit_compressed(walk, compressed_part(packet), error);
}

/* The `size` bytes at the packet's start, which the file has; NULL on failure. */
static const uint8_t *fetch(struct packet_walk *walk, size_t size, struct error *error)
{
	struct buffer *window = &walk->window;

	if (walk->offset + size > walk->window_offset + window->size) {
		size = min_u64(max_u64(size, WINDOW_SIZE), walk->input->size - walk->offset);
		window->size = 0;
		if (input_read(walk->input, walk->offset, buffer_reserve(window, size), size,
			       error))
			return NULL;
		window->size = size;
		walk->window_offset = walk->offset;
	}
	return window->bytes + (walk->offset - walk->window_offset);
}

static int visit_next(struct packet_walk *walk, struct error *error)
{
	uint64_t left = walk->input->size - walk->offset;
	size_t peeked = min_u64(left, HEADER_SIZE_MAX);
	struct cursor header = {fetch(walk, peeked, error), peeked, false};

	if (!header.at)
		return -1;
	if (cursor_u8(&header) != PACKET_TAG)
		return error_set(error, "the trace is damaged: no packet begins here");

	uint64_t size = cursor_uleb128(&header);
	size_t header_size = peeked - header.left;

	if (size > PERFETTO_PACKET_LIMIT)
		return error_set(error, "a packet of %" PRIu64 " bytes is over the limit of %d",
				 size, PERFETTO_PACKET_LIMIT);
	if (header.overrun || size > left - header_size) {
		error_set(error, "the trace ends inside a packet");
		lose(walk, GAP_TRUNCATED, left, error);
		walk->offset += left;
		return 0;
	}

	const uint8_t *bytes = fetch(walk, header_size + size, error);

	if (!bytes || visit(walk, bytes + header_size, size, &walk->outer, error))
		return -1;
	walk->offset += header_size + size;
	progress_add(&walk->input->progress, header_size + size);
	return 0;
}

int packets_visit(struct input *input, const struct packet_visitor *visitor, struct error *error)
{
	struct packet_walk walk = {.input = input, .visitor = visitor};
	int result = 0;

	while (!result && walk.offset < input->size)
		result = visit_next(&walk, error);
	buffer_free(&walk.window);
	buffer_free(&walk.plain);
	arena_free(&walk.outer);
	arena_free(&walk.inner);
	return result ? error_prefix(error, "%s: byte %" PRIu64, input->name, walk.offset) : 0;
}
