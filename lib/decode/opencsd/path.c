#include "decode/opencsd/path.h"

enum { WALK_LIMIT = 1 << 18 }; /* instructions for one element */

struct path path_new(struct trace_stream *trace)
{
	return (struct path){.trace = trace, .walker = opencsd_walker_new(&trace->unit)};
}

void path_free(struct path *path)
{
	opencsd_walker_free(path->walker);
}

struct place path_place(const struct path *path)
{
	return region_place(trace_stream_region(path->trace, path->address), path->address);
}

static void report_target(struct path *path)
{
	if (!path->target_due)
		return;
	struct element element = {
		.kind = ELEMENT_TARGET,
		.position = path->position,
		.target = {.known = path->known, .from = path->from, .branch = path->branch},
	};

	if (path->known) {
		element.target.place = path_place(path);
		element.target.isa = path->isa;
	}
	path->target_due = false;
	trace_stream_emit(path->trace, &element);
}

void path_go(struct path *path, uint64_t address, enum isa isa)
{
	path->known = true;
	path->address = address;
	path->isa = isa;
	report_target(path);
}

void path_lose(struct path *path)
{
	path->known = false;
	report_target(path);
}

void path_fail(struct path *path, enum gap_reason reason, const char *detail)
{
	bool known = path->known;
	struct place place = known ? path_place(path) : (struct place){0};

	path_lose(path);
	trace_stream_gap(path->trace, path->position, reason, known ? &place : NULL, detail);
}

static void run(struct path *path, const struct opencsd_block *block, enum range_ending ending)
{
	struct element element = {
		.kind = ELEMENT_RANGE,
		.position = path->position,
		.range = {path_place(path), block->last, block->size, block->insns, ending,
			  block->branch, path->isa},
	};

	path->from = element.range.first;
	path->from.addr += block->last;
	path->from.offset += block->last;
	path->branch = block->branch;
	path->target_due = ending == ENDS_TAKEN;
	path->address += block->size;
	path->trace->stats->newer_branches |= block->newer;
	trace_stream_emit(path->trace, &element);
}

bool path_run(struct path *path, const struct opencsd_block *block, bool taken)
{
	if (!block->is_branch) {
		run(path, block, block->has_atom ? ENDS_WAYPOINT : ENDS_CUT);
	} else if (taken || opencsd_block_jumps_on(block, path->address)) {
		run(path, block, ENDS_TAKEN);
		path->known = false;
		if (!block->indirect)
			path_go(path, block->target, block->target_isa);
	} else if (block->conditional) {
		run(path, block, ENDS_NOT_TAKEN);
	} else {
		path_fail(path, GAP_MISMATCH, "an unconditional branch is traced as not taken");
		return false;
	}
	return true;
}

enum verdict { PASSES, ARRIVES, STRAYS, UNREADABLE };

static enum verdict cut(const struct code *code, uint64_t address, enum isa isa, uint64_t size,
			struct opencsd_block *block)
{
	*block = (struct opencsd_block){.size = (uint32_t)size};
	block->insns = opencsd_count(code, address, address + size, isa, &block->last);
	return block->insns ? ARRIVES : STRAYS;
}

/* What the aim makes of the block at `address`, which `walked` instructions came before. */
static enum verdict judge(struct path *path, struct aim aim, uint64_t address, uint64_t walked,
			  struct opencsd_block *block)
{
	const struct code *code = &trace_stream_region(path->trace, address)->code;
	uint64_t distance = aim.value - address, wanted = aim.value - walked;

	if (!code->bytes)
		return UNREADABLE;
	opencsd_walk(path->walker, code, address, path->isa, block);
	if (aim.kind == AIM_ADDRESS && distance <= (block->has_atom ? block->last : block->size))
		return cut(code, address, path->isa, distance, block);
	if (aim.kind == AIM_COUNT && wanted < block->insns)
		return cut(code, address, path->isa, opencsd_size(code, address, wanted, path->isa),
			   block);
	if (aim.kind == AIM_COUNT && wanted == block->insns)
		return ARRIVES;
	if (aim.kind == AIM_SOURCE && distance < block->size)
		return block->has_atom && distance == block->last ? ARRIVES : STRAYS;
	if (!block->has_atom)
		return block->size && !block->undefined ? PASSES : STRAYS;
	if (aim.kind == AIM_SOURCE)
		return block->conditional || !block->is_branch ? PASSES : STRAYS;
	return aim.kind == AIM_ATOM ? ARRIVES : STRAYS;
}

/* Looks ahead and emits nothing, so that a walk that strays counts nothing. Sets how many blocks
 * it passed. */
static enum verdict scout(struct path *path, struct aim aim, struct opencsd_block *block,
			  size_t *passed)
{
	uint64_t address = path->address;
	enum verdict verdict = PASSES;

	*passed = 0;
	for (uint64_t walked = 0; walked < WALK_LIMIT; walked += block->insns, ++*passed) {
		verdict = judge(path, aim, address, walked, block);
		if (verdict != PASSES)
			break;
		address += block->size;
	}
	/* A dump may stop anywhere, but real code does not run off the end of its map. */
	if (verdict == UNREADABLE && *passed &&
	    !trace_stream_region(path->trace, address - 1)->dump &&
	    trace_stream_region(path->trace, address)->reason == GAP_UNMAPPED)
		return STRAYS;
	return verdict == PASSES ? STRAYS : verdict;
}

bool path_approach(struct path *path, struct aim aim, struct opencsd_block *last)
{
	static const char *const disagreements[] = {
		[AIM_ATOM] = "a branch is traced where the code has none",
		[AIM_ADDRESS] = "an exception is traced at an address that the code cannot reach",
		[AIM_SOURCE] = "a branch is traced at an address that the code cannot reach",
		[AIM_COUNT] = NULL,
	};
	size_t passed;
	enum verdict verdict = scout(path, aim, last, &passed);

	if (verdict == STRAYS) {
		path_fail(path, aim.kind == AIM_COUNT ? GAP_UNKNOWN_PATH : GAP_MISMATCH,
			  disagreements[aim.kind]);
		return false;
	}
	while (passed--) {
		struct opencsd_block block;

		opencsd_walk(path->walker, &trace_stream_region(path->trace, path->address)->code,
			     path->address, path->isa, &block);
		path_run(path, &block, false);
	}
	if (verdict == UNREADABLE) {
		trace_stream_gap_no_code(path->trace, path->position, path->address);
		path->known = false;
	}
	return verdict == ARRIVES;
}
