#include "split/snapshot/buffer.h"

#include "arm/trace_port.h"
#include "base/file.h"
#include "base/number.h"

#include <unistd.h>

enum {
	SAMPLE_SIZE = 64 << 10, /* of the start, to tell the format by */
	ETE_IGNORE = 0x70,
	DSTREAM_BLOCK = 512,
	DSTREAM_PAYLOAD = 504,
	DSTREAM_COUNTER = 510, /* this byte of the trailer counts the blocks down */
	DSTREAM_STEP = 256 * DSTREAM_BLOCK,
};

static bool counts_blocks(const uint8_t *bytes, size_t size)
{
	size_t blocks = min_u64(size / DSTREAM_BLOCK, 16);

	for (size_t i = 1; i < blocks; i++)
		if ((uint8_t)(bytes[i * DSTREAM_BLOCK + DSTREAM_COUNTER] + i) !=
		    bytes[DSTREAM_COUNTER])
			return false;
	return blocks > 2 && size % DSTREAM_BLOCK == 0;
}

/* How much is out of step with the frame syncs, if so much of each block is trace. */
static uint64_t misfit(const uint8_t *bytes, size_t size, size_t payload)
{
	struct frame_port port = {0};
	uint8_t frame[FRAME_SIZE];

	for (size_t block = 0; block < size; block += DSTREAM_BLOCK) {
		const uint8_t *at = bytes + block;
		const uint8_t *end = at + min_u64(size - block, payload);

		while (at < end)
			frame_port_read(&port, frame, 1, &at, end);
	}
	return port.damaged_bytes;
}

/* Snapshots give one name to a probe's capture with its blocks' trailers and without them. */
static bool has_trailers(const uint8_t *bytes, size_t size, bool stated)
{
	uint64_t with = misfit(bytes, size, DSTREAM_PAYLOAD);
	uint64_t without = misfit(bytes, size, DSTREAM_BLOCK);

	return counts_blocks(bytes, size) || (with == without ? stated : with < without);
}

/* Every protocol's alignment packet is at least five zeros and 0x80. TRBE may pad before it. */
static bool begins_aligned(const uint8_t *bytes, size_t size)
{
	size_t at = 0;
	size_t zeros = 0;

	while (at < size && bytes[at] == ETE_IGNORE)
		at++;
	for (; at < size && !bytes[at]; at++)
		zeros++;
	return zeros >= 5 && at < size && bytes[at] == 0x80;
}

/* Frames begin with an id, and raw trace that has not wrapped with an alignment packet. */
static bool looks_raw(const struct trace_buffer *buffer, const uint8_t *bytes, size_t size)
{
	return buffer->units.count == 1 &&
	       (buffer->units.items->trace_id < 0 || begins_aligned(bytes, size));
}

int trace_buffer_detect(struct trace_buffer *buffer, struct error *error)
{
	const struct file_extent *first = buffer->extents.items;
	size_t size = min_u64(first->size, SAMPLE_SIZE);
	bool from_probe = buffer->format == BUFFER_DSTREAM;
	uint8_t bytes[SAMPLE_SIZE];

	if (buffer->format == BUFFER_RAW)
		return 0;
	if (file_read_at(first->fd, first->name, 0, bytes, size, error))
		return -1;
	if (buffer->format == BUFFER_UNSTATED && looks_raw(buffer, bytes, size))
		buffer->format = BUFFER_RAW;
	else if (!from_probe && !frame_port_recognise(bytes, size))
		buffer->format = BUFFER_FRAMED;
	else
		buffer->format =
			has_trailers(bytes, size, from_probe) ? BUFFER_DSTREAM : BUFFER_PORT;
	return 0;
}

static int copy_without_trailers(struct file_extent from, struct file_extent *to,
				 struct buffer *scratch, struct error *error)
{
	uint8_t *bytes = buffer_reserve(scratch, DSTREAM_STEP);

	for (uint64_t done = 0; done < from.size; done += DSTREAM_STEP) {
		size_t size = min_u64(from.size - done, DSTREAM_STEP);
		size_t kept = 0;

		if (file_read_at(from.fd, from.name, done, bytes, size, error))
			return -1;
		for (size_t block = 0; block < size; block += DSTREAM_BLOCK) {
			size_t payload = min_u64(size - block, DSTREAM_PAYLOAD);

			memmove(bytes + kept, bytes + block, payload);
			kept += payload;
		}
		if (file_write_all(to->fd, bytes, kept))
			return error_errno(error, "cannot copy %s to a temporary file (set TMPDIR)",
					   from.name);
		to->size += kept;
	}
	return 0;
}

static int write_dstream(const struct trace_buffer *buffer, const struct piece *piece,
			 struct input *input, struct error *error)
{
	struct file_extent copy = {.fd = file_temporary(error), .name = "a temporary file"};
	struct buffer scratch = {0};
	int result = 0;

	if (copy.fd < 0)
		return -1;
	for (size_t i = 0; i < buffer->extents.count && !result; i++)
		result = copy_without_trailers(buffer->extents.items[i], &copy, &scratch, error);
	if (!result)
		result = input_chunk(input, piece, &copy, 1, error);
	buffer_free(&scratch);
	close(copy.fd);
	return result;
}

static int check_units(const struct trace_buffer *buffer, struct error *error)
{
	const struct unit *by_id[FRAME_ID_NONE] = {0};

	if (buffer->format == BUFFER_RAW && buffer->units.count != 1)
		return error_set(error, "raw trace must have one source, not %zu",
				 buffer->units.count);
	for (size_t i = 0; i < buffer->units.count; i++) {
		const struct unit *unit = &buffer->units.items[i];

		if (unit->trace_id < 0)
			continue;
		if (by_id[unit->trace_id])
			return error_set(error, "%s and %s both have trace id 0x%x",
					 by_id[unit->trace_id]->name, unit->name, unit->trace_id);
		by_id[unit->trace_id] = unit;
	}
	return 0;
}

int trace_buffer_write(const struct trace_buffer *buffer, struct input *input, struct error *error)
{
	struct piece piece = {.chunk = chunk_default(0), .format = AUX_PORT, .sink = buffer->sink};

	if (check_units(buffer, error))
		return error_prefix(error, "%s", buffer->extents.items->name);
	for (size_t i = 0; i < buffer->units.count; i++)
		unit_write(input->out, &buffer->units.items[i]);
	if (buffer->format == BUFFER_DSTREAM)
		return write_dstream(buffer, &piece, input, error);
	if (buffer->format == BUFFER_FRAMED)
		piece.format = AUX_FRAMED;
	if (buffer->format == BUFFER_RAW) {
		piece.format = AUX_RAW;
		piece.unit = buffer->units.items->id;
	}
	return input_chunk(input, &piece, buffer->extents.items, buffer->extents.count, error);
}
