#include "resolve/dwarf/dwarf.h"

#include "base/number.h"
#include "base/search.h"
#include "resolve/dwarf/unit.h"

/* Bytes of line tables that take a few hundredths of a second to describe. Up to there the units
 * that never ran are described too, so that coverage needs no option of its own. */
enum { SMALL_PROGRAM = 256 << 10 };

struct claim {
	uint64_t start, end;
	size_t unit;
};

struct debug_info {
	struct debug_file file;
	const struct symbol_table *symbols;
	struct lines_debug debug;
	bool a64, small, announced;
	VEC(struct debug_unit) units;
	VEC(struct claim) claims; /* in order, without overlap */
};

/* From the units' own entries, since clang writes no .debug_aranges. */
static void gather_claims(struct debug_info *info)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	Dwarf_Addr base, start, end;

	while (!dwarf_get_units(info->file.dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		if (!die.addr)
			continue;
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (sections_to_offsets(&info->file.sections, &start, &end))
				VEC_PUSH(&info->claims,
					 (struct claim){start, end, info->units.count});
		VEC_PUSH(&info->units, (struct debug_unit){.die = die});
	}
}

static int compare_claims(const void *a, const void *b)
{
	const struct claim *one = a, *other = b;

	return one->start != other->start ? COMPARE(one->start, other->start)
					  : COMPARE(one->unit, other->unit);
}

/* GNU ld points every unit's copy of an inline function at the one that it kept: the first. */
static void settle_claims(struct debug_info *info)
{
	uint64_t reached = 0;
	size_t kept = 0;

	VEC_SORT(&info->claims, compare_claims);
	VEC_EACH (claim, &info->claims) {
		claim->start = max_u64(claim->start, reached);
		if (claim->start >= claim->end)
			continue;
		reached = claim->end;
		VEC_PUSH(&info->units.items[claim->unit].code,
			 (struct unit_code){claim->start, claim->end});
		info->claims.items[kept++] = *claim;
	}
	info->claims.count = kept;
	VEC_EACH (unit, &info->units)
		if (unit->code.count)
			unit->number = info->debug.units++;
}

/* Whether the string table of the symbols has this name. */
static bool names_symbol(Elf *elf, const char *name)
{
	Elf_Data *names = sections_data(elf, ".strtab");

	return names && memmem(names->d_buf, names->d_size, name, strlen(name) + 1);
}

static void inspect(struct debug_info *info, Elf *elf)
{
	const Elf_Data *line_tables = sections_data(elf, ".debug_line");
	GElf_Ehdr header = {0};

	info->small = line_tables && line_tables->d_size <= SMALL_PROGRAM;
	gelf_getehdr(elf, &header);
	info->a64 = header.e_machine == EM_AARCH64;
	info->debug.instruction_size = info->a64 ? 4 : header.e_machine == EM_ARM ? 2 : 1;
	info->debug.flow_sensitive = names_symbol(elf, "__llvm_fs_discriminator__");
	info->debug.pseudo_probes = sections_data(elf, ".pseudo_probe_desc") != NULL;
}

struct debug_info *debug_info_open(struct image *image, const struct symbol_table *symbols)
{
	struct debug_info *info = must_calloc(1, sizeof *info);

	info->symbols = symbols;
	info->debug.instruction_size = 1;
	info->debug.problem = debug_file_open(&info->file, image);
	if (info->debug.problem)
		return info;
	inspect(info, dwarf_getelf(info->file.dwarf));
	gather_claims(info);
	settle_claims(info);
	if (!info->debug.units)
		info->debug.problem = "its DWARF describes no code: build it with -g";
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	VEC_EACH (unit, &info->units) {
		VEC_FREE(&unit->code);
		lines_free(unit->lines);
	}
	VEC_FREE(&info->units);
	VEC_FREE(&info->claims);
	debug_file_close(&info->file);
	free(info);
}

static size_t first_claim_ending_after(const struct debug_info *info, uint64_t offset)
{
	size_t index;

	VEC_PARTITION(index, claim, &info->claims, claim->end <= offset);
	return index;
}

static struct debug_unit *decoded_unit(struct debug_info *info, size_t claim)
{
	struct debug_unit *unit = &info->units.items[info->claims.items[claim].unit];

	if (!unit->lines)
		debug_unit_decode(unit, &info->file, info->symbols, info->a64);
	return unit;
}

void debug_info_describe(struct debug_info *info, uint64_t start, uint64_t last, uint64_t image_id,
			 struct writer *writer)
{
	if (!info->announced) {
		lines_debug_write(&info->debug, image_id, writer);
		if (info->small)
			start = 0, last = UINT64_MAX;
	}
	info->announced = true;
	for (size_t i = first_claim_ending_after(info, start);
	     i < info->claims.count && info->claims.items[i].start <= last; i++) {
		struct debug_unit *unit = decoded_unit(info, i);

		if (!unit->written)
			lines_write(unit->lines, image_id, writer);
		unit->written = true;
	}
}

void debug_info_describe_all(struct debug_info *info, uint64_t image_id, struct writer *writer)
{
	if (!info->announced)
		debug_info_describe(info, 0, UINT64_MAX, image_id, writer);
}

void debug_info_restart(struct debug_info *info)
{
	info->announced = false;
	VEC_EACH (unit, &info->units)
		unit->written = false;
}

size_t debug_info_frames(struct debug_info *info, uint64_t offset, struct lines_frame *frames,
			 size_t max)
{
	size_t claim = first_claim_ending_after(info, offset);

	if (claim == info->claims.count || info->claims.items[claim].start > offset)
		return 0;
	return lines_frames(decoded_unit(info, claim)->lines, offset, frames, max);
}
