/* Walks code from an address to where a trace element says that execution stopped. */
#ifndef DECODE_FLOW_WALK_H
#define DECODE_FLOW_WALK_H

#include "decode/flow/graph.h"
#include "decode/opencsd/walker.h"

struct walker {
	struct trace_stream *trace;
	struct graph *graph;
	struct opencsd_walker *opencsd; /* decodes A32 and T32 instructions */
	bool a64_by_opencsd;		/* and A64 too, so that the graph is not used */
	struct graph_style style;
	bool per_thread; /* each traced thread gets views of its own */

	uint64_t address;
	enum isa isa;
	/* What is known of `address`: a copy of a region that may hold it, and its node or 0. */
	struct region region;
	uint32_t node;
};

/* Instructions in a row, within one region. */
struct run {
	struct place first;
	struct opencsd_block block;
	uint32_t node; /* 0 unless it came from the graph */
};

enum stop_kind {
	TO_ATOM,    /* the next instruction that has one */
	TO_ADDRESS, /* up to, and without, an address: an exception */
	TO_SOURCE,  /* a branch at an address, past others that were not taken */
	TO_COUNT,   /* a number of instructions: a Q element */
};

struct stop_condition {
	enum stop_kind kind;
	uint64_t value;
	uint64_t position; /* of the packet */
};

enum arrival { ARRIVED, NO_CODE, DISAGREES };

/* The run at the walker's address. False if there is no code. */
bool walker_find_run(struct walker *walker, struct run *run);

/* ARRIVED: the runs before the last were emitted, and the walker stands at the start of the last,
 * which is left in `run`. NO_CODE: the same up to the address that has none, where it stands.
 * DISAGREES: nothing was emitted. */
enum arrival walker_travel(struct walker *walker, struct stop_condition until, struct run *run);

void walker_emit(struct walker *walker, const struct run *run, enum range_ending ending,
		 uint64_t position);

static inline enum range_ending ending_when_passed(const struct opencsd_block *block)
{
	if (!block->has_atom)
		return ENDS_CUT;
	return block->is_branch ? ENDS_NOT_TAKEN : ENDS_WAYPOINT;
}

/* Moves past a run whose atom is known, and which does not end in a taken indirect branch. */
void walker_pass(struct walker *walker, const struct run *run, bool taken);

static inline void walker_move(struct walker *walker, uint64_t address, enum isa isa)
{
	walker->address = address;
	walker->isa = isa;
	walker->node = 0;
}

static inline void walker_forget_code(struct walker *walker)
{
	walker->region.code.size = 0;
	walker->node = 0;
}

/* The region of the walker's address. */
const struct region *walker_region(struct walker *walker);
/* Sets `node`, or returns false: the graph has no code for the address. */
bool walker_find_node(struct walker *walker);

/* Gives a region that has bytes its view. */
static inline uint32_t walker_view(struct walker *walker, struct region *region)
{
	const struct context *context = &walker->trace->context;

	if (!region->view && region->code.bytes)
		region->view = graph_view(
			walker->graph, &region->code, walker->style,
			walker->per_thread ? (struct owner){context->pid, context->tid, NO_ID}
					   : NO_OWNER);
	return region->view;
}

#endif
