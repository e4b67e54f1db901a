/* The hot loops, which follow A64 code through the graph without making elements. They take only
 * what is plain, and leave all else, untouched, to the follower. */
#ifndef DECODE_FLOW_LOOP_H
#define DECODE_FLOW_LOOP_H

#include "decode/flow/flow.h"

/* A loop leaves this many bytes at the end, so that no packet needs a bounds check. */
enum { MARGIN = 16 };

/* A loop starts at an atom packet, more than MARGIN bytes from `end`, with the flow FLOW_AT_ADDRESS
 * and its walker on a node. It leaves the walker's address and node where it stopped. */
struct loop {
	struct flow *flow;
	struct parser *parser;
	const uint8_t *at, *end; /* the loop moves `at` past what it used */
	uint64_t position;	 /* of `at`, when the loop starts */
	bool takes_timestamps;	 /* up to the next A-sync, none changes the maps or the selection */

	uint32_t atoms; /* the rest of the last byte used, which the flow must take next */
	bool took_timestamp;
};

/* Counts in the graph; while the trace stream is muted, it only follows the code. */
void count_loop(struct loop *loop);

/* For a sink with a branch log. */
void call_loop(struct loop *loop);

#endif
