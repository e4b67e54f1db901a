#include "decode/flow/walk.h"

#include "base/number.h"

const struct region *walker_region(struct walker *walker)
{
	if (walker->address - walker->region.code.start >= walker->region.code.size) {
		struct region *region = trace_stream_region(walker->trace, walker->address);

		walker_view(walker, region);
		walker->region = *region;
	}
	return &walker->region;
}

bool walker_find_node(struct walker *walker)
{
	const struct region *region;

	if (walker->node)
		return true;
	region = walker_region(walker);
	if (walker->isa != ISA_A64 || walker->a64_by_opencsd || !region->view)
		return false;
	walker->node = graph_node(walker->graph, region->view,
				  (uint32_t)(walker->address - region->code.start));
	return true;
}

static void describe_a64(const struct walker *walker, struct run *run)
{
	const struct block *block = graph_block(walker->graph, walker->node);
	uint32_t last = 4 * block->insns - 4;

	run->node = walker->node;
	run->block = (struct opencsd_block){
		.size = 4 * block->insns,
		.last = last,
		.insns = block->insns,
		.has_atom = block->ending == A64_BRANCH || block->ending == A64_WAYPOINT,
		.undefined = block->ending == A64_UNDEFINED,
		.is_branch = block->ending == A64_BRANCH,
		.indirect = branch_is_indirect(block->branch),
		.links = branch_links(block->branch),
		.conditional = block->branch == BRANCH_CONDITIONAL,
		.newer = block->newer,
		.branch = block->branch,
		.target = walker->address + last + (uint64_t)(int64_t)block->displacement,
		.target_isa = ISA_A64,
	};
}

bool walker_find_run(struct walker *walker, struct run *run)
{
	if (LIKELY(walker_find_node(walker))) {
		describe_a64(walker, run);
	} else if (walker->region.code.bytes) {
		*run = (struct run){0};
		opencsd_walk(walker->opencsd, &walker->region.code, walker->address, walker->isa,
			     &run->block);
	} else {
		return false;
	}
	run->first = region_place(&walker->region, walker->address);
	return true;
}

/* Keeps the first `size` bytes of a run, unless that would cut an instruction. */
static bool shorten(const struct walker *walker, struct run *run, uint64_t size)
{
	struct opencsd_block *block = &run->block;

	run->node = 0;
	*block = (struct opencsd_block){.size = (uint32_t)size,
					.last = (uint32_t)size - 4,
					.insns = size % 4 ? 0 : (uint32_t)size / 4};
	if (walker->isa != ISA_A64)
		block->insns = opencsd_count(&walker->region.code, walker->address,
					     walker->address + size, walker->isa, &block->last);
	return block->insns;
}

enum step { STEP_ON, STEP_ARRIVES, STEP_FAILS };

/* `walked` is the number of instructions before the run. */
static enum step judge(const struct walker *walker, struct stop_condition until, uint64_t walked,
		       struct run *run)
{
	const struct opencsd_block *block = &run->block;
	uint64_t distance = until.value - walker->address;

	if (until.kind == TO_ADDRESS && distance <= (block->has_atom ? block->last : block->size))
		return shorten(walker, run, distance) ? STEP_ARRIVES : STEP_FAILS;
	if (until.kind == TO_COUNT && until.value - walked < block->insns) {
		shorten(walker, run,
			opencsd_size(&walker->region.code, walker->address, until.value - walked,
				     walker->isa));
		return STEP_ARRIVES;
	}
	if (until.kind == TO_COUNT && until.value - walked == block->insns)
		return STEP_ARRIVES;
	if (until.kind == TO_SOURCE && distance < block->size)
		return block->has_atom && distance == block->last ? STEP_ARRIVES : STEP_FAILS;
	if (!block->has_atom)
		return block->undefined || !block->size ? STEP_FAILS : STEP_ON;
	if (until.kind == TO_ATOM)
		return STEP_ARRIVES;
	return until.kind == TO_SOURCE && (block->conditional || !block->is_branch) ? STEP_ON
										    : STEP_FAILS;
}

static enum arrival walk(struct walker *walker, struct stop_condition until, bool emit,
			 struct run *run)
{
	bool may_end = true;

	for (uint64_t walked = 0; walked < BLOCK_INSTRUCTION_LIMIT; walked += run->block.insns) {
		enum step step;

		if (!walker_find_run(walker, run))
			return may_end || walker->region.reason != GAP_UNMAPPED ? NO_CODE
										: DISAGREES;
		step = judge(walker, until, walked, run);
		if (step != STEP_ON)
			return step == STEP_ARRIVES ? ARRIVED : DISAGREES;
		if (emit)
			walker_emit(walker, run, ending_when_passed(&run->block), until.position);
		/* A dump may stop anywhere, but real code does not run off the end of its map. */
		may_end = walker->region.dump;
		walker_move(walker, walker->address + run->block.size, walker->isa);
	}
	return DISAGREES;
}

enum arrival walker_travel(struct walker *walker, struct stop_condition until, struct run *run)
{
	uint64_t start = walker->address;
	enum arrival arrival;

	if (LIKELY(until.kind == TO_ATOM && walker_find_run(walker, run) && run->block.has_atom))
		return ARRIVED;
	/* A dry run first, so that a walk that goes astray counts nothing. */
	arrival = walk(walker, until, false, run);
	if (walker->address == start)
		return arrival;
	walker_move(walker, start, walker->isa);
	return arrival == DISAGREES ? arrival : walk(walker, until, true, run);
}

void walker_emit(struct walker *walker, const struct run *run, enum range_ending ending,
		 uint64_t position)
{
	struct element element; /* not zeroed: that would cost more than the rest */

	element.kind = ELEMENT_RANGE;
	element.position = position;
	element.range.first = run->first;
	element.range.last = run->block.last;
	element.range.size = run->block.size;
	element.range.insns = run->block.insns;
	element.range.ending = ending;
	element.range.branch = run->block.branch;
	element.range.isa = walker->isa;
	element.range.cost = (struct range_cost){0};
	if (UNLIKELY(run->block.newer))
		walker->trace->stats->newer_branches = true;
	trace_stream_emit(walker->trace, &element);
}

void walker_pass(struct walker *walker, const struct run *run, bool taken)
{
	uint32_t edge = run->node + taken;
	uint32_t next;

	if (taken && run->block.is_branch)
		walker_move(walker, run->block.target, run->block.target_isa);
	else
		walker_move(walker, walker->address + run->block.size, walker->isa);
	if (!run->node)
		return;
	if (walker->graph->edges[edge].next == EDGE_UNKNOWN)
		graph_follow(walker->graph, edge);
	next = walker->graph->edges[edge].next;
	walker->node = next < FIRST_NODE ? 0 : next & ~(uint32_t)EDGE_PUSHES;
}
