/* Finds the frame that control lands in when it does not return to the last call. The first two
 * functions give the number of frames that remain, or 0 if they cannot tell. */
#ifndef STACK_UNWIND_H
#define STACK_UNWIND_H

#include "stack/shadow.h"

/* A C++ exception stops at the innermost frame whose call has `place` as its landing pad. */
size_t unwind_to_landing_pad(const struct shadow *shadow, const struct place *place);

/* longjmp comes back after a call that an outer frame once made. Only one frame may fit. */
size_t unwind_to_earlier_call(const struct shadow *shadow, const struct place *place);

/* For when that cannot tell: moves the frames to the shadow's doubt, with a case for each that
 * fits. False if none does. The caller starts the frames again. */
bool unwind_into_doubt(struct shadow *shadow, const struct place *place);

/* The doubted frame returns to `address`. Gives the number of cases that are left; with one, the
 * frames are back as they must be now. */
size_t unwind_settle_doubt(struct shadow *shadow, uint64_t address);

#endif
