/* The mode of etm-decode for --stacks, --stack-ranges, --emit calls and --emit history. */
#ifndef DECODE_CALLSTACK_MODE_H
#define DECODE_CALLSTACK_MODE_H

#include "decode/callstack/stacks.h"
#include "decode/modes.h"

extern const struct mode stacks_mode;

/* `self` is that of the mode's sink. For use only after its `drain`. */
struct stacks *stacks_of_mode(void *self);

#endif
