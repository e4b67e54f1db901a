/* The innermost loop: sorts the bytes of whole CoreSight frames by trace id. */
#ifndef ARM_FRAME_H
#define ARM_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/simd.h"

enum {
	FRAME_SIZE = 16,
	FRAME_FLAGS = 15, /* index of the byte that holds a flag for each even byte */
	FRAME_ID_PADDING = 0,
	FRAME_ID_RESERVED = 0x70, /* and above */
	FRAME_ID_NONE = 0x80,	  /* until the first id */
	FRAME_STREAMS,
};

#define FRAME_SYNC "\xff\xff\xff\x7f"
#define FRAME_SYNC_SIZE 4
/* Linux writes this over the place where trace was lost. */
#define FRAME_BARRIER FRAME_SYNC FRAME_SYNC FRAME_SYNC FRAME_SYNC

struct frame_outputs {
	uint8_t *next[FRAME_STREAMS]; /* where each id's next byte goes */
	unsigned id;		      /* carries from frame to frame */
};

static inline bool frame_is_barrier(const uint8_t *frame)
{
	return memcmp(frame, FRAME_BARRIER, FRAME_SIZE) == 0;
}

/* Unpacks up to `count` frames, stopping before a barrier, and returns how many. Every output has
 * room for FRAME_SIZE * (count + 1) bytes; what lies past its new end may be overwritten. */
size_t frame_unpack(struct frame_outputs *outputs, const uint8_t *frames, size_t count);

#ifdef SIMD_FUNCTION
size_t frame_unpack_vector(struct frame_outputs *outputs, const uint8_t *frames, size_t count);
#endif

#endif
