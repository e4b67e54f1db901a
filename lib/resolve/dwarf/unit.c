#include "resolve/dwarf/unit.h"

#include "base/number.h"
#include "base/search.h"
#include "base/text.h"
#include "resolve/dwarf/line_program.h"
#include "resolve/dwarf/piece.h"

#include <dwarf.h>

struct decoding {
	const struct debug_unit *unit;
	size_t next_code;
	struct paths paths;
	struct scopes scopes;
	struct pieces pieces;
};

/* Whether the offset is this unit's. Lowers `end` to where that changes. */
static bool seek_code(struct decoding *decoding, uint64_t offset, uint64_t *end)
{
	for (; decoding->next_code < decoding->unit->code.count; decoding->next_code++) {
		const struct unit_code *code = &decoding->unit->code.items[decoding->next_code];

		if (offset < code->end) {
			*end = min_u64(*end, offset < code->start ? code->start : code->end);
			return offset >= code->start;
		}
	}
	return false;
}

/* Outside the scopes lie padding and patchable entries, which only inherit the line before them,
 * but also assembly code and functions that DWARF leaves out. */
static bool is_wanted(const struct decoding *decoding, uint64_t offset, uint32_t scope)
{
	if (scope != NO_SCOPE || !decoding->scopes.all.count)
		return true;
	const struct symbol *symbol = symbol_table_find(decoding->pieces.symbols, offset);

	return symbol && !scopes_entered(&decoding->scopes, symbol->start);
}

static void add_row(struct decoding *decoding, const struct line_row *from, uint64_t offset,
		    uint64_t end)
{
	struct lines_row row = {
		.file = paths_numbered(&decoding->paths, from->file),
		.line = from->line,
		.discriminator = from->discriminator,
		.statement = from->statement,
	};

	do {
		uint64_t stop = offset + min_u64(end - offset, PIECE_BYTE_LIMIT);
		bool ours = seek_code(decoding, offset, &stop);

		row.scope = scopes_seek(&decoding->scopes, offset, &stop);
		row.size = stop - offset;
		ours = ours && is_wanted(decoding, offset, row.scope);
		if (ours && !row.size && row.scope != NO_SCOPE) {
			row.scope = scopes_of_statement(&decoding->scopes, row.scope, offset,
							row.file, row.line);
			ours = row.scope != NO_SCOPE;
		}
		if (ours)
			pieces_add(&decoding->pieces, offset, &row);
		row.statement = false;
		offset = stop;
	} while (offset < end);
}

static void add_sequence(struct decoding *decoding, const struct line_row *rows,
			 const struct line_sequence *sequence)
{
	uint64_t size = sequence->end - sequence->start;

	for (size_t i = 0; i < sequence->count; i++) {
		uint64_t at = rows[i].address - rows[0].address;
		uint64_t end = min_u64(rows[i + 1].address - rows[0].address, size);

		if (at < size && (at < end || rows[i].statement))
			add_row(decoding, &rows[i], sequence->start + at, sequence->start + end);
	}
}

DEFINE_ORDER(compare_sequences, struct line_sequence, start, first)

/* Leaves the sequences in file offsets, in order and without overlap. */
static void place_sequences(struct line_program *program, const struct sections *sections)
{
	uint64_t reached = 0;
	size_t kept = 0;

	VEC_EACH (sequence, &program->sequences)
		if (!sections_to_offsets(sections, &sequence->start, &sequence->end))
			sequence->end = sequence->start;
	VEC_SORT(&program->sequences, compare_sequences);
	VEC_EACH (sequence, &program->sequences)
		if (sequence->start >= reached && sequence->start < sequence->end) {
			reached = sequence->end;
			program->sequences.items[kept++] = *sequence;
		}
	program->sequences.count = kept;
}

static const struct line_row *find_row(const struct line_program *program, uint64_t offset,
				       uint32_t view)
{
	size_t index;

	VEC_PARTITION(index, each, &program->sequences, each->end <= offset);
	if (index == program->sequences.count || program->sequences.items[index].start > offset)
		return NULL;
	const struct line_sequence *sequence = &program->sequences.items[index];
	const struct {
		const struct line_row *items;
		size_t count;
	} rows = {program->rows.items + sequence->first, sequence->count};
	uint64_t address = rows.items[0].address + (offset - sequence->start);

	VEC_PARTITION(index, row, &rows, row->address < address);
	index += view;
	return index < rows.count && rows.items[index].address == address ? &rows.items[index]
									  : NULL;
}

/* GCC writes no declaration for a lambda, yet numbers its lines in a profile from there. The row
 * that marks its entry has the place. */
static void declare_lambdas(struct decoding *decoding, const struct line_program *program)
{
	VEC_EACH (undeclared, &decoding->scopes.undeclared) {
		const struct line_row *row =
			find_row(program, undeclared->offset, undeclared->view);
		struct lines_scope *scope = &decoding->scopes.all.items[undeclared->scope].source;

		if (row && row->statement) {
			scope->file = paths_numbered(&decoding->paths, row->file);
			scope->line = row->line;
		}
	}
}

static bool run_program(struct line_program *program, Dwarf_Die *unit, Dwarf *dwarf)
{
	Elf_Data *data = sections_data(dwarf_getelf(dwarf), ".debug_line");
	Dwarf_Attribute attribute;
	Dwarf_Word start;

	if (!data || dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &start))
		return false;
	struct cursor bytes = {.at = data->d_buf, .left = data->d_size};

	return cursor_take(&bytes, start) && line_program_run(program, bytes);
}

/* So that readers can tell a unit without lines from one that was never decoded. */
static void add_placeholder(struct debug_unit *unit)
{
	struct lines_function function = {.start = unit->code.items[0].start, .unit = unit->number};

	VEC_PUSH(&function.scopes, (struct lines_scope){0});
	lines_add_function(unit->lines, &function);
}

static bool is_gcc(const char *producer)
{
	return producer && text_starts_with(producer, "GNU ") &&
	       !text_starts_with(producer, "GNU AS");
}

/* As in "GNU C++17 12.2.0 -O2", where the language may have a number too. */
static uint32_t major_version(const char *producer)
{
	for (const char *space = producer; (space = strchr(space + 1, ' '));) {
		size_t digits = strspn(space + 1, "0123456789");
		uint64_t major;

		if (digits && space[1 + digits] == '.' &&
		    text_to_decimal(space + 1, digits, &major))
			return min_u64(major, UINT32_MAX);
	}
	return 0;
}

size_t debug_unit_decode(struct debug_unit *unit, struct debug_file *file,
			 const struct symbol_table *symbols, struct names *names, bool a64)
{
	Dwarf_Die full_unit = debug_file_full_unit(file, &unit->die);
	const char *producer = die_text(&full_unit, DW_AT_producer);
	struct line_program program = {0};
	size_t count;

	unit->lines = lines_new();
	struct decoding decoding = {
		.unit = unit,
		.paths = paths_of_unit(&unit->die, &full_unit, names),
		.pieces = {.lines = unit->lines,
			   .scopes = &decoding.scopes,
			   .image = file->image,
			   .symbols = symbols,
			   .unit = unit->number,
			   .gcc = is_gcc(producer),
			   .gcc_version = is_gcc(producer) ? major_version(producer) : 0,
			   .a64 = a64},
	};

	if (!run_program(&program, &unit->die, file->dwarf))
		remark_once(
			"%s: the line table of the unit at offset %#llx of .debug_info is missing "
			"or damaged",
			file->path, (unsigned long long)dwarf_dieoffset(&unit->die));
	scopes_read(&decoding.scopes, &full_unit, &file->sections, symbols, &decoding.paths);
	place_sequences(&program, &file->sections);
	if (decoding.pieces.gcc)
		declare_lambdas(&decoding, &program);
	VEC_EACH (sequence, &program.sequences)
		add_sequence(&decoding, program.rows.items + sequence->first, sequence);
	pieces_finish(&decoding.pieces);
	lines_functions(unit->lines, &count);
	if (!count)
		add_placeholder(unit);
	count = program.rows.count;
	line_program_free(&program);
	scopes_free(&decoding.scopes);
	paths_free(&decoding.paths);
	return count;
}
