#include "shadow.h"

#include "log.h"

struct shadow *shadow_new(enum shadow_root root)
{
	struct shadow *shadow = allocate(1, sizeof *shadow);

	shadow->frames[0] = (struct shadow_frame){root, UINT64_MAX};
	return shadow;
}

/* The parent is a copy that fork() made, so its table of nodes can be taken over. */
void shadow_inherit(struct shadow *child, const struct shadow *parent)
{
	*child = *parent;
	child->instructions = (struct tally){0};
}

void shadow_count(struct shadow *shadow, uint64_t place, uint64_t instructions)
{
	uint64_t node = shadow->frames[shadow->depth].node;

	*tally_counter(&shadow->instructions, node, place) += instructions;
}

void shadow_call(struct shadow *shadow, uint64_t site, uint64_t sp)
{
	uint64_t *node = tally_counter(&shadow->nodes, shadow->frames[shadow->depth].node, site);

	if (!*node)
		*node = ROOT_COUNT + shadow->nodes.used;
	if (++shadow->depth == MAX_SHADOW_DEPTH)
		die("the call stack is too deep");
	shadow->frames[shadow->depth] = (struct shadow_frame){*node, sp};
}

/* With the stack pointer back at its caller's value, a function has returned or is making a tail
 * call. Above that value it was unwound, and control is in the frame that owns the new value. */
void shadow_indirect_branch(struct shadow *shadow, bool is_return, uint64_t sp)
{
	bool unwound = false;

	for (; shadow->frames[shadow->depth].callers_sp < sp; shadow->depth--)
		unwound = true;
	if ((is_return || unwound) && shadow->frames[shadow->depth].callers_sp == sp)
		shadow->depth--;
}

/* The frame outlasts the handler's return to its trampoline, which leaves `sp` as it is. */
void shadow_enter_handler(struct shadow *shadow, uint64_t interrupted, uint64_t sp)
{
	shadow_call(shadow, interrupted, sp + 1);
}

void shadow_leave_handler(struct shadow *shadow)
{
	shadow->depth -= shadow->depth > 0;
}
