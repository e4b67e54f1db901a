/* Finds the frames in what a probe captured from a trace port, and drops the syncs among them. */
#ifndef ARM_TRACE_PORT_H
#define ARM_TRACE_PORT_H

#include "arm/frame.h"

/* Zero is the state at the start of a capture. */
struct frame_port {
	uint8_t frame[FRAME_SIZE];
	size_t filled;
	uint32_t recent; /* the last four bytes, the newest lowest */
	bool aligned;	 /* to frames; otherwise waiting for a frame sync */
	bool ever_aligned;
	uint64_t skipped;			/* since alignment ended */
	uint64_t unsynced_bytes, damaged_bytes; /* dropped before the first sync, and after it */
};

/* Consumes input, moving *bytes towards `end`, until it has written `room` frames as they would
 * be in memory, and returns how many it wrote. Damage becomes a barrier. */
size_t frame_port_read(struct frame_port *port, uint8_t *frames, size_t room, const uint8_t **bytes,
		       const uint8_t *end);

/* Counts what was skipped since the last sync. `filled` bytes remain of an unfinished frame. */
void frame_port_finish(struct frame_port *port);

/* Whether the start of a buffer has a frame sync that is no part of a barrier. */
bool frame_port_recognise(const uint8_t *bytes, size_t size);

#endif
