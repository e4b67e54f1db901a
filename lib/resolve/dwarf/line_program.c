#include "resolve/dwarf/line_program.h"

#include <dwarf.h>

struct machine {
	struct cursor code;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	bool default_statement;
	const uint8_t *operand_counts;
	struct line_row row;
	size_t first; /* the row that the sequence began with */
	bool disordered;
};

static bool read_header(struct machine *machine, struct cursor bytes)
{
	uint64_t length = cursor_u32(&bytes);
	size_t offset_size = length == UINT32_MAX ? 8 : 4;

	machine->code = cursor_part(&bytes, offset_size == 8 ? cursor_u64(&bytes) : length);
	unsigned version = cursor_u16(&machine->code);

	if (version >= 5)
		cursor_u16(&machine->code); /* the sizes of addresses and segments */
	struct cursor header =
		cursor_part(&machine->code, cursor_number(&machine->code, offset_size));

	machine->instruction_size = cursor_u8(&header);
	if (version >= 4)
		cursor_u8(&header); /* operations in an instruction: several only on VLIW */
	machine->default_statement = cursor_u8(&header);
	machine->line_base = (int8_t)cursor_u8(&header);
	machine->line_range = cursor_u8(&header);
	machine->opcode_base = cursor_u8(&header);
	machine->operand_counts = cursor_take(&header, machine->opcode_base - UINT64_C(1));
	return version >= 2 && version <= 5 && machine->line_range && !header.overrun;
}

static void begin_sequence(struct machine *machine, const struct line_program *program)
{
	machine->row =
		(struct line_row){.file = 1, .line = 1, .statement = machine->default_statement};
	machine->first = program->rows.count;
	machine->disordered = false;
}

static void add_row(struct machine *machine, struct line_program *program)
{
	if (program->rows.count > machine->first &&
	    program->rows.items[program->rows.count - 1].address > machine->row.address)
		machine->disordered = true;
	VEC_PUSH(&program->rows, machine->row);
	machine->row.discriminator = 0;
}

/* A sequence that a linker moved to address -1 wraps around, and is dropped. */
static void end_sequence(struct machine *machine, struct line_program *program)
{
	add_row(machine, program);
	struct line_sequence sequence = {
		.first = machine->first,
		.count = program->rows.count - machine->first - 1,
		.start = program->rows.items[machine->first].address,
		.end = machine->row.address,
	};

	if (!machine->disordered && sequence.start < sequence.end)
		VEC_PUSH(&program->sequences, sequence);
	begin_sequence(machine, program);
}

static void run_extended(struct machine *machine, struct line_program *program)
{
	struct cursor operands = cursor_part(&machine->code, cursor_uleb128(&machine->code));

	switch (cursor_u8(&operands)) {
	case DW_LNE_end_sequence:
		end_sequence(machine, program);
		break;
	case DW_LNE_set_address:
		machine->row.address =
			cursor_number(&operands, operands.left < 8 ? operands.left : 8);
		break;
	case DW_LNE_set_discriminator:
		machine->row.discriminator = (uint32_t)cursor_uleb128(&operands);
		break;
	}
}

static void advance(struct machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->instruction_size;
}

static void run_standard(struct machine *machine, struct line_program *program, uint8_t opcode)
{
	struct cursor *code = &machine->code;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine, program);
		break;
	case DW_LNS_advance_pc:
		advance(machine, cursor_uleb128(code));
		break;
	case DW_LNS_advance_line:
		machine->row.line += (uint32_t)cursor_sleb128(code);
		break;
	case DW_LNS_set_file:
		machine->row.file = (uint32_t)cursor_uleb128(code);
		break;
	case DW_LNS_negate_stmt:
		machine->row.statement = !machine->row.statement;
		break;
	case DW_LNS_const_add_pc:
		advance(machine, (UINT8_MAX - machine->opcode_base) / machine->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		machine->row.address += cursor_u16(code);
		break;
	default:
		for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
			cursor_uleb128(code);
	}
}

static void run_special(struct machine *machine, struct line_program *program, uint8_t opcode)
{
	int step = opcode - machine->opcode_base;

	advance(machine, step / machine->line_range);
	machine->row.line += (uint32_t)(machine->line_base + step % machine->line_range);
	add_row(machine, program);
}

bool line_program_run(struct line_program *program, struct cursor bytes)
{
	struct machine machine = {0};

	if (!read_header(&machine, bytes))
		return false;
	begin_sequence(&machine, program);
	while (machine.code.left) {
		uint8_t opcode = cursor_u8(&machine.code);

		if (opcode >= machine.opcode_base)
			run_special(&machine, program, opcode);
		else if (opcode)
			run_standard(&machine, program, opcode);
		else
			run_extended(&machine, program);
	}
	return !machine.code.overrun && machine.first == program->rows.count;
}

void line_program_free(struct line_program *program)
{
	VEC_FREE(&program->rows);
	VEC_FREE(&program->sequences);
}
