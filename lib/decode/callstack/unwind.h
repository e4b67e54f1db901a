/* Finds the frame that control lands in when it does not return to the last call. The first two
 * functions give the number of frames that remain, or 0 if they cannot tell. */
#ifndef DECODE_CALLSTACK_UNWIND_H
#define DECODE_CALLSTACK_UNWIND_H

#include "decode/callstack/shadow.h"

/* A C++ exception stops at the innermost frame whose call has `place` as its landing pad. */
size_t unwind_to_landing_pad(const struct shadow *shadow, const struct place *place);

/* longjmp comes back after a call that an outer frame once made. Only one frame may fit. */
size_t unwind_to_earlier_call(struct shadow *shadow, const struct place *place);

/* These two give the number of cases that are left. With one, the frames are as they must be now.
 * With more, they are in the shadow's ambiguity, and the caller starts them again. */

/* For a longjmp that unwind_to_earlier_call() cannot place: each frame that fits is a case. */
size_t unwind_ambiguously(struct shadow *shadow, const struct place *place);
/* The ambiguous frame returns to `address`. */
size_t unwind_resolve_ambiguity(struct shadow *shadow, uint64_t address);

#endif
