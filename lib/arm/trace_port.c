/* No frame has 0xff at an even offset, since id 0x7f is reserved for this: it begins either a
 * half sync (ff 7f), which may come anywhere, or a full one (ff ff ff 7f), between frames. */
#include "arm/trace_port.h"

enum { SYNC_FIRST = 0xff, SYNC_LAST = 0x7f };

static const uint32_t full_sync = 0xffffff7f;

static bool free_of_syncs(const uint8_t *frame)
{
	const uint64_t even_bytes = 0x00ff00ff00ff00ff;
	const uint64_t ones = 0x0001000100010001;
	uint64_t halves[2];

	memcpy(halves, frame, sizeof halves);
	/* Only 0xff carries into the byte above. */
	return !((((halves[0] & even_bytes) + ones) | ((halves[1] & even_bytes) + ones)) &
		 ~even_bytes);
}

static void count_skipped(struct frame_port *port, uint64_t bytes)
{
	*(port->ever_aligned ? &port->damaged_bytes : &port->unsynced_bytes) += bytes;
	port->skipped = 0;
}

/* These two return the frame that the newest byte completes, or NULL. */
static const void *seek_sync(struct frame_port *port)
{
	port->skipped++;
	if (port->recent != full_sync)
		return NULL;

	bool damaged = port->ever_aligned && port->skipped != FRAME_SYNC_SIZE;

	count_skipped(port, port->skipped > FRAME_SYNC_SIZE ? port->skipped - FRAME_SYNC_SIZE : 0);
	port->aligned = port->ever_aligned = true;
	return damaged ? FRAME_BARRIER : NULL;
}

static const void *extend_frame(struct frame_port *port, uint8_t byte)
{
	port->frame[port->filled++] = byte;
	if (port->filled % 2)
		return NULL;
	if (port->frame[port->filled - 2] == SYNC_FIRST && byte == SYNC_LAST) {
		port->filled -= 2;
	} else if (port->frame[port->filled - 2] == SYNC_FIRST) {
		port->aligned = false;
		port->skipped = port->filled;
		port->filled = 0;
	} else if (port->filled == FRAME_SIZE) {
		port->filled = 0;
		return port->frame;
	}
	return NULL;
}

size_t frame_port_read(struct frame_port *port, uint8_t *frames, size_t room, const uint8_t **bytes,
		       const uint8_t *end)
{
	const uint8_t *at = *bytes;
	size_t count = 0;

	while (at < end && count < room) {
		const void *frame = at;

		if (port->aligned && !port->filled && end - at >= FRAME_SIZE && free_of_syncs(at)) {
			/* The byte before it is not 0xff, so only the last can begin a sync. */
			port->recent = at[FRAME_SIZE - 1];
			at += FRAME_SIZE;
		} else {
			port->recent = port->recent << 8 | *at;
			frame = port->aligned ? extend_frame(port, *at) : seek_sync(port);
			at++;
		}
		if (frame)
			memcpy(frames + FRAME_SIZE * count++, frame, FRAME_SIZE);
	}
	*bytes = at;
	return count;
}

void frame_port_finish(struct frame_port *port)
{
	/* A capture may well stop inside a sync. */
	if (!port->ever_aligned || port->skipped >= FRAME_SYNC_SIZE)
		count_skipped(port, port->skipped);
	if (port->filled == 1 && port->frame[0] == SYNC_FIRST)
		port->filled = 0;
}

bool frame_port_recognise(const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at + FRAME_SYNC_SIZE <= size; at++) {
		size_t frame = at - at % FRAME_SIZE;

		if (memcmp(bytes + at, FRAME_SYNC, FRAME_SYNC_SIZE) == 0 &&
		    frame + FRAME_SIZE <= size && !frame_is_barrier(bytes + frame))
			return true;
	}
	return false;
}
