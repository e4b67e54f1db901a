/* The steps that a shadow stack is changed by. The rest of the decoder uses shadow.h. */
#ifndef DECODE_CALLSTACK_FRAMES_H
#define DECODE_CALLSTACK_FRAMES_H

#include "decode/callstack/shadow.h"

/* NULL if there is none. */
static inline struct shadow_frame *frames_top(const struct shadow *shadow)
{
	return shadow->frames.count ? &shadow->frames.items[shadow->frames.count - 1] : NULL;
}

/* For the Bloom filter in a frame's `calls`. */
static inline uint64_t frames_call_bit(uint64_t return_address)
{
	return (uint64_t)1 << (return_address >> 2 & 63);
}

/* Pushes an untraced frame. */
void frames_push(struct shadow *shadow, enum frame_kind kind, uint64_t return_address,
		 uint64_t site);
/* Puts the function at `place` in the untraced top frame. */
void frames_enter(struct shadow *shadow, const struct place *place);
/* Pushes a frame whose callers are unknown, or one that has none. */
void frames_push_base(struct shadow *shadow, const struct place *place, bool has_callers);
/* Leaves one frame, which is one of the cases of the ambiguity. */
void frames_start_ambiguous(struct shadow *shadow, const struct place *place);
/* The top frame goes on in the function at `place`. */
void frames_jump(struct shadow *shadow, const struct place *place);
void frames_mark_untraced(struct shadow *shadow);
void frames_drop_all(struct shadow *shadow);

void frames_count_in_top(struct shadow *shadow);
/* Both make the top frame the one that counts, and must end every change. */
void frames_run(struct shadow *shadow);
void frames_stop(struct shadow *shadow, enum shadow_state state);

#endif
