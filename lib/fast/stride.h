/* The hot loop for a sink with a shortcut. It sums the instructions that stay within the sink's
 * extent, and reports only the branches that may matter. The contract is that of sprint(). */
#ifndef FAST_STRIDE_H
#define FAST_STRIDE_H

#include "fast/flow.h"

size_t stride(struct flow *flow, struct parser *parser, const uint8_t *bytes, size_t size,
	      uint32_t *atoms);

#endif
