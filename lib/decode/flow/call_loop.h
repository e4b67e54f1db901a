/* The hot loop for a sink with a fast path. It sums the instructions that stay within the sink's
 * extent, and reports only the branches that may matter. The contract is that of count_loop(). */
#ifndef DECODE_FLOW_CALL_LOOP_H
#define DECODE_FLOW_CALL_LOOP_H

#include "decode/flow/flow.h"

size_t call_loop(struct flow *flow, struct parser *parser, const uint8_t *bytes, size_t size,
		 uint32_t *atoms);

#endif
