/* The engines for ETMv4 and ETE. They are one follower, with two sources of packets and
 * instructions. Both take a struct engine_state as the `shared` of open(). */
#ifndef DECODE_FLOW_ENGINE_H
#define DECODE_FLOW_ENGINE_H

#include "decode/engine.h"

/* Our parser, the graph of A64 blocks, and the hot loops. */
extern const struct engine fast_engine;

/* OpenCSD's packet parser and instruction decoder, and no hot loop. OpenCSD's own follower is not
 * used, since 1.3.3 gets the return stack, speculation and exception ranges wrong. */
extern const struct engine opencsd_engine;

#endif
