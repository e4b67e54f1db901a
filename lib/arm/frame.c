#include "arm/frame.h"

static void unpack_frame(struct frame_outputs *outputs, const uint8_t *frame)
{
	unsigned flags = frame[FRAME_FLAGS];
	unsigned id = outputs->id;

	for (size_t i = 0; i < FRAME_SIZE; i += 2, flags >>= 1) {
		unsigned next_id = frame[i] & 1 ? frame[i] >> 1 : id;

		/* The flag is the true low bit of data, or delays an id by one byte. */
		if (!(frame[i] & 1))
			*outputs->next[id]++ = (uint8_t)(frame[i] | (flags & 1));
		if (i + 1 != FRAME_FLAGS)
			*outputs->next[flags & 1 ? id : next_id]++ = frame[i + 1];
		id = next_id;
	}
	outputs->id = id;
}

size_t frame_unpack(struct frame_outputs *outputs, const uint8_t *frames, size_t count)
{
	size_t done = 0;

#ifdef SIMD_FUNCTION
	if (simd_enabled())
		return frame_unpack_vector(outputs, frames, count);
#endif
	for (; done < count && !frame_is_barrier(frames); done++, frames += FRAME_SIZE)
		unpack_frame(outputs, frames);
	return done;
}
