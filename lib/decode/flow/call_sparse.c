/* The call loop for trace with few timestamps and cycle counts, which it reads a packet at a time.
 */
#include "decode/flow/call_steps.h"

/* False if it stopped at an atom that the flow must take. */
INLINE bool take_atoms(struct call_run *run, struct loop_cursor *cursor, bool return_stack)
{
	do {
		uint32_t edge = cursor->node + (cursor->atoms & 1);
		struct call_step step = run->steps[edge];
		const struct region *region;
		uint32_t offset;

		if (LIKELY(step.next >= FIRST_NODE)) {
			log_direct(run, step, &cursor->node, cursor->base, return_stack);
		} else if (UNLIKELY(step.next == EDGE_UNKNOWN)) {
			learn_step(run, edge);
			continue;
		} else if (can_log_indirect(run, step) &&
			   (region = take_target(run->flow, cursor, return_stack, &offset))) {
			log_indirect(run, step, region, offset, &cursor->node, &cursor->base);
		} else {
			return false;
		}
		cursor->atoms >>= 1;
	} while (cursor->atoms != NO_ATOMS);
	return true;
}

INLINE void take_packets(struct call_run *shared, struct loop *loop, bool return_stack)
{
	struct call_run run = *shared;
	struct loop_cursor cursor = loop_cursor_start(loop);

	while (cursor.at < cursor.end) {
		make_log_room(&run);
		if (LIKELY(*cursor.at >= FIRST_ATOM_HEADER)) {
			cursor.atoms = packet_atoms[*cursor.at++ - FIRST_ATOM_HEADER];
			if (!take_atoms(&run, &cursor, return_stack))
				break;
		} else if (!take_aside(run.flow->walker.graph, &cursor)) {
			break;
		}
	}
	loop_cursor_stop(&cursor, loop);
	*shared = run;
}

void call_sparse(struct call_run *run, struct loop *loop)
{
	if (loop->flow->walker.style.return_stack)
		take_packets(run, loop, true);
	else
		take_packets(run, loop, false);
}
