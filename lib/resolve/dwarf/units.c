#include "resolve/dwarf/units.h"

#include "base/number.h"
#include "base/search.h"

/* In bytes. The costs are roughly what a kernel's units, and a tiny library, were seen to take. */
enum { BUDGET = 48 << 20, ROW_COST = 160, IMAGE_COST = 48 << 10 };

/* Reading a unit's header maps the pages around it too, which for all units is the whole file. */
enum { HEADERS_PER_TRIM = 64 };

struct cached_unit {
	struct debug_unit unit;
	bool gave_frames, only_frames;
};

static VEC(struct units *) active;
static uint64_t spent;

static void suspend(struct units *units)
{
	VEC_EACH (cached, &units->all) {
		if (!cached->gave_frames) {
			lines_free(cached->unit.lines);
			cached->unit.lines = NULL;
		} else if (!cached->only_frames) {
			lines_keep_only_frames(cached->unit.lines);
			cached->only_frames = true;
		}
	}
	debug_file_suspend(units->file);
	units->suspended = true;
}

static void make_room(void)
{
	file_trim_pages();
	if (spent < BUDGET)
		return;
	VEC_EACH (each, &active)
		suspend(*each);
	active.count = spent = 0;
}

static void activate(struct units *units)
{
	VEC_PUSH(&active, units);
	spent += IMAGE_COST;
	units->suspended = false;
}

/* `*at` starts as NULL. False after the last. */
static bool next_unit(struct units *units, Dwarf_CU **at, size_t index, Dwarf_Die *die)
{
	if (index % HEADERS_PER_TRIM == HEADERS_PER_TRIM - 1)
		file_trim_pages();
	do
		if (dwarf_get_units(units->file->dwarf, *at, at, NULL, NULL, die, NULL))
			return false;
	while (!die->addr);
	return true;
}

static void resume(struct units *units)
{
	Dwarf_CU *at = NULL;

	debug_file_resume(units->file);
	for (size_t i = 0; i < units->all.count; i++)
		if (!next_unit(units, &at, i, &units->all.items[i].unit.die))
			fatal("%s changed while it was read", units->file->path);
	activate(units);
}

/* From the units' own entries, since clang writes no .debug_aranges. */
static void gather_claims(struct units *units)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Addr base, start, end;

	for (Dwarf_Die die; next_unit(units, &unit, units->all.count, &die);) {
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (sections_to_offsets(&units->file->sections, &start, &end))
				VEC_PUSH(&units->claims,
					 (struct unit_claim){start, end, units->all.count});
		VEC_PUSH(&units->all, (struct cached_unit){.unit.die = die});
	}
}

DEFINE_ORDER(compare_claims, struct unit_claim, start, unit)

/* GNU ld points every unit's copy of an inline function at the one that it kept: the first. */
static void settle_claims(struct units *units)
{
	uint64_t reached = 0;
	size_t kept = 0;

	VEC_SORT(&units->claims, compare_claims);
	VEC_EACH (claim, &units->claims) {
		claim->start = max_u64(claim->start, reached);
		if (claim->start >= claim->end)
			continue;
		reached = claim->end;
		VEC_PUSH(&units->all.items[claim->unit].unit.code,
			 (struct unit_code){claim->start, claim->end});
		units->claims.items[kept++] = *claim;
	}
	units->claims.count = kept;
	VEC_EACH (cached, &units->all)
		if (cached->unit.code.count)
			cached->unit.number = units->with_code++;
}

void units_read(struct units *units)
{
	make_room();
	activate(units);
	gather_claims(units);
	settle_claims(units);
}

void units_free(struct units *units)
{
	size_t kept = 0;

	VEC_EACH (each, &active)
		if (*each != units)
			active.items[kept++] = *each;
	active.count = kept;
	VEC_EACH (cached, &units->all) {
		VEC_FREE(&cached->unit.code);
		lines_free(cached->unit.lines);
	}
	VEC_FREE(&units->all);
	VEC_FREE(&units->claims);
	names_free(&units->names);
}

size_t units_claim_after(const struct units *units, uint64_t offset)
{
	size_t index;

	VEC_PARTITION(index, claim, &units->claims, claim->end <= offset);
	return index;
}

static void decode(struct units *units, struct cached_unit *cached)
{
	make_room();
	if (units->suspended)
		resume(units);
	lines_free(cached->unit.lines);
	cached->only_frames = false;
	spent += ROW_COST * debug_unit_decode(&cached->unit, units->file, units->symbols,
					      &units->names, units->a64);
}

struct lines *units_lines(struct units *units, size_t unit)
{
	struct cached_unit *cached = &units->all.items[unit];

	if (!cached->unit.lines || cached->only_frames)
		decode(units, cached);
	return cached->unit.lines;
}

struct lines *units_frames(struct units *units, size_t unit)
{
	struct cached_unit *cached = &units->all.items[unit];

	if (!cached->unit.lines)
		decode(units, cached);
	cached->gave_frames = true;
	return cached->unit.lines;
}
