#include "resolve/dwarf/dwarf.h"

#include "base/search.h"
#include "resolve/dwarf/units.h"

/* Bytes of line tables that take a few hundredths of a second to describe. Up to there the units
 * that never ran are described too, so that coverage needs no option of its own. */
enum { SMALL_PROGRAM = 256 << 10 };

/* The code of one `function` record. */
struct described {
	uint64_t start, end, entry;
	bool written;
};

struct unit_progress {
	bool written;			 /* all of it */
	VEC(struct described) functions; /* by start; only for sparse lines */
};

struct debug_info {
	struct debug_file file;
	struct units units;
	struct unit_progress *progress; /* by unit */
	struct lines_debug debug;
	bool small, announced;
};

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
	info->units.a64 = header.e_machine == EM_AARCH64;
	info->debug.instruction_size = info->units.a64 ? 4 : header.e_machine == EM_ARM ? 2 : 1;
	info->debug.flow_sensitive = names_symbol(elf, "__llvm_fs_discriminator__");
	info->debug.pseudo_probes = sections_data(elf, ".pseudo_probe_desc") != NULL;
}

struct debug_info *debug_info_open(struct image *image, const struct symbol_table *symbols)
{
	struct debug_info *info = must_calloc(1, sizeof *info);

	info->units = (struct units){.file = &info->file, .symbols = symbols};
	info->debug.instruction_size = 1;
	info->debug.problem = debug_file_open(&info->file, image);
	if (info->debug.problem)
		return info;
	inspect(info, dwarf_getelf(info->file.dwarf));
	units_read(&info->units);
	info->progress = must_calloc(info->units.all.count, sizeof *info->progress);
	info->debug.units = info->units.with_code;
	if (!info->debug.units)
		info->debug.problem = "its DWARF describes no code: build it with -g";
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	debug_info_restart(info);
	free(info->progress);
	units_free(&info->units);
	debug_file_close(&info->file);
	free(info);
}

static void describe_unit(struct debug_info *info, size_t unit, uint64_t image_id,
			  struct writer *writer)
{
	if (!info->progress[unit].written)
		lines_write(units_lines(&info->units, unit), image_id, writer);
	info->progress[unit].written = true;
}

static void list_functions(struct debug_info *info, size_t unit)
{
	size_t count;
	const struct lines_function *all = lines_functions(units_lines(&info->units, unit), &count);

	for (size_t i = 0; i < count; i++)
		VEC_PUSH(&info->progress[unit].functions,
			 (struct described){all[i].start, all[i].start + all[i].size, all[i].entry,
					    false});
}

/* Writes all the parts and clones of a function, which share a profile. One that the compiler made
 * up comes with one that is declared, or its unit would be taken to have no declaration lines. */
static void describe_function(struct debug_info *info, size_t unit, size_t index, uint64_t image_id,
			      struct writer *writer)
{
	struct described *described = info->progress[unit].functions.items;
	size_t count;
	const struct lines_function *all = lines_functions(units_lines(&info->units, unit), &count);
	const struct lines_function *declared = NULL;
	const char *name = all[index].scopes.items[0].name;
	bool made_up = false;

	for (size_t i = 0; i < count; i++) {
		if (!declared && all[i].scopes.items[0].line)
			declared = &all[i];
		if (described[i].written || (all[i].entry != all[index].entry &&
					     (!name || all[i].scopes.items[0].name != name)))
			continue;
		lines_function_write(&all[i], image_id, writer);
		described[i].written = true;
		made_up |= !all[i].scopes.items[0].line;
	}
	if (made_up && declared)
		describe_function(info, unit, (size_t)(declared - all), image_id, writer);
}

static void describe_sparsely(struct debug_info *info, size_t unit, uint64_t start, uint64_t last,
			      uint64_t image_id, struct writer *writer)
{
	struct unit_progress *progress = &info->progress[unit];
	size_t i;

	if (!progress->functions.count)
		list_functions(info, unit);
	VEC_PARTITION(i, function, &progress->functions, function->end <= start);
	for (; i < progress->functions.count; i++) {
		const struct described *function = &progress->functions.items[i];
		/* A function's first instructions may have no line. */
		bool reached =
			function->start <= last ||
			(function->entry <= last && (!i || function->entry >= function[-1].end));

		if (!reached)
			break;
		if (!function->written)
			describe_function(info, unit, i, image_id, writer);
	}
}

static void announce(struct debug_info *info, enum lines_wanted wanted, uint64_t image_id,
		     struct writer *writer)
{
	info->announced = true;
	info->debug.sparse = wanted == SPARSE_LINES && info->debug.units && !info->small;
	info->debug.whole = wanted == ALL_LINES && info->debug.units && !info->small;
	lines_debug_write(&info->debug, image_id, writer);
	if (wanted == ALL_LINES || info->small)
		VEC_EACH (claim, &info->units.claims)
			describe_unit(info, claim->unit, image_id, writer);
}

void debug_info_describe(struct debug_info *info, enum lines_wanted wanted, uint64_t start,
			 uint64_t last, uint64_t image_id, struct writer *writer)
{
	const struct units *units = &info->units;

	if (!info->announced)
		announce(info, wanted, image_id, writer);
	for (size_t i = units_claim_after(units, start);
	     i < units->claims.count && units->claims.items[i].start <= last; i++)
		if (info->debug.sparse)
			describe_sparsely(info, units->claims.items[i].unit, start, last, image_id,
					  writer);
		else
			describe_unit(info, units->claims.items[i].unit, image_id, writer);
}

void debug_info_restart(struct debug_info *info)
{
	info->announced = false;
	for (size_t i = 0; i < info->units.all.count; i++) {
		info->progress[i].written = false;
		VEC_FREE(&info->progress[i].functions);
	}
}

size_t debug_info_frames(struct debug_info *info, uint64_t offset, struct lines_frame *frames,
			 size_t max)
{
	struct units *units = &info->units;
	size_t claim = units_claim_after(units, offset);

	if (claim == units->claims.count || units->claims.items[claim].start > offset)
		return 0;
	return lines_frames(units_frames(units, units->claims.items[claim].unit), offset, frames,
			    max);
}
