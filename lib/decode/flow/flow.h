/* The follower: takes packets that are known to have happened, walks the code, and emits elements.
 *
 * Trace says only what the code cannot. An atom tells whether the next branch was taken; the code
 * gives a direct branch's target, and an address packet or the return stack an indirect one's.
 * Wherever trace and code disagree, the follower writes a gap and waits for the next address. */
#ifndef DECODE_FLOW_FLOW_H
#define DECODE_FLOW_FLOW_H

#include "arm/packet.h"
#include "decode/flow/walk.h"

/* Deeper than any trace unit's, which is all that it must be. */
enum { RETURN_STACK_SIZE = 16 };

struct return_stack {
	uint64_t entries[RETURN_STACK_SIZE]; /* bit 0 is set for T32 */
	uint32_t top, depth;
};

static inline void return_stack_push(struct return_stack *stack, uint64_t address)
{
	stack->entries[++stack->top % RETURN_STACK_SIZE] = address;
	stack->depth += stack->depth < RETURN_STACK_SIZE;
}

static inline uint64_t return_stack_peek(const struct return_stack *stack)
{
	return stack->entries[stack->top % RETURN_STACK_SIZE];
}

static inline uint64_t return_stack_pop(struct return_stack *stack)
{
	stack->depth--;
	return stack->entries[stack->top-- % RETURN_STACK_SIZE];
}

enum flow_state {
	FLOW_NO_ADDRESS, /* an address is due */
	FLOW_AFTER_GAP,	 /* the same, after a gap */
	FLOW_TARGET_DUE, /* the target of an indirect branch is due, from an address or the return
			    stack */
	FLOW_AT_ADDRESS, /* at the walker's address */
};

struct flow {
	struct walker walker;
	enum flow_state state;
	bool has_context;
	bool has_ids;  /* a context without ids keeps those of the last: not after a Trace Info or a
			  loss */
	bool followed; /* the code gave the walker's address, so an address packet must agree */
	bool thumb;    /* the last address packet's, for a context that comes after it */
	struct return_stack returns;

	struct element target; /* of the last taken branch */
	uint64_t link;	       /* what that branch pushes once its target is known, or 0 */
	uint64_t kept_return;  /* the top of a return stack that was emptied while FLOW_TARGET_DUE,
				  or 0 */
};

void flow_take(struct flow *flow, const struct packet *packet);
void flow_take_atoms(struct flow *flow, uint32_t atoms, uint64_t position);

/* The steps of flow_take(), with which ETMv3 and PTM are followed. Bit 0 of an address means T32.
 */
void flow_move_to(struct flow *flow, uint64_t address, uint64_t position);
/* walker_travel(), or false after a gap. */
bool flow_travel(struct flow *flow, struct stop_condition until, struct run *run);
/* Emits the run at the walker's address, and moves past it; or writes a gap if it cannot end so. */
void flow_finish_run(struct flow *flow, const struct run *run, bool taken, uint64_t position);
/* A gap, which has the walker's address if the flow is FLOW_AT_ADDRESS. */
void flow_lose(struct flow *flow, uint64_t position, enum gap_reason reason, const char *detail);

/* The trace stops here, for now or for good. */
void flow_stop(struct flow *flow, uint64_t position);
/* The same, with a gap, after which even the context is unknown. */
void flow_break(struct flow *flow, uint64_t position, enum gap_reason reason, const char *detail);

#endif
