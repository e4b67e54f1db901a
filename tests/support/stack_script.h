/* Feeds made-up elements to the stack sink.
 *
 * A script is words. "b8" runs the one instruction 8 bytes into function b; a verb before it says
 * by which branch the previous instruction got there. Function s is the entry point, p is a PLT
 * stub, u and v have no bounds, a call at offset 12 has its landing pad at 200, and a call precedes
 * offset 8 of every function. */
#ifndef SUPPORT_STACK_SCRIPT_H
#define SUPPORT_STACK_SCRIPT_H

#include "decode/callstack/stacks.h"

#include <jansson.h>

/* A function's offset is its letter times this. */
enum { SCRIPT_FUNCTION_SIZE = 256 };

/* The records that a script gives, as an array. */
json_t *stack_script_play(const char *script, enum stack_records records);

#endif
