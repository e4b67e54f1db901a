/* Instructions as text, through Capstone. */
#ifndef RESOLVE_DISASSEMBLE_H
#define RESOLVE_DISASSEMBLE_H

#include "record/code.h"
#include "resolve/symbol_cache.h"

struct disassembler;

struct disassembler *disassembler_new(struct symbol_cache *cache);
void disassembler_free(struct disassembler *disassembler); /* accepts NULL */

/* Adds the instructions of a function, with their source lines: none if the file lacks its code, or
 * is for neither Arm nor x86. Their texts last until the next call. */
void disassemble(struct disassembler *disassembler, struct image *image,
		 struct function_code *function);

#endif
