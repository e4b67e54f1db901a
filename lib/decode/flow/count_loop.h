/* The hot loop: atoms and addresses of A64 code, counted in the graph without any elements.
 * It does only what is plain, and leaves all else, untouched, to the flow. */
#ifndef DECODE_FLOW_COUNT_LOOP_H
#define DECODE_FLOW_COUNT_LOOP_H

#include "decode/flow/flow.h"

/* Starts at an atom packet with the flow FLOW_AT_ADDRESS, and returns the bytes that it used. The
 * flow is FLOW_AT_ADDRESS again, and must next take `*atoms`, the rest of the last byte used. */
size_t count_loop(struct flow *flow, struct parser *parser, const uint8_t *bytes, size_t size,
		  uint32_t *atoms);

#endif
