/* Runs the line number program of one compilation unit, DWARF 2 to 5.
 *
 * libdw sorts all of a unit's rows by address. That mixes the rows of a discarded function, which
 * count up from 0, into those of real code, so sequences are kept apart here. */
#ifndef RESOLVE_DWARF_LINE_PROGRAM_H
#define RESOLVE_DWARF_LINE_PROGRAM_H

#include "base/bytes.h"
#include "base/memory.h"

struct line_row {
	uint64_t address;
	uint32_t file, line, discriminator;
	bool statement;
};

/* Rows in order of address, and then one more that only gives the end. */
struct line_sequence {
	size_t first, count;
	uint64_t start, end;
};

struct line_program {
	VEC(struct line_row) rows;
	VEC(struct line_sequence) sequences;
};

/* `bytes` begin with the program's header. False if it is damaged; the sequences that came before
 * the damage are kept. */
bool line_program_run(struct line_program *program, struct cursor bytes);
void line_program_free(struct line_program *program);

#endif
