/* Writes a `code` record, once in a stream, for each function that ran and has no symbol or, for
 * --disassemble, for each that ran. */
#ifndef RESOLVE_CODE_RECORDS_H
#define RESOLVE_CODE_RECORDS_H

#include "image/symbol/symbols.h"
#include "resolve/symbol_cache.h"

struct code_records;

struct code_records *code_records_new(struct symbol_cache *cache, struct symbols *symbols,
				      bool disassembles);
void code_records_free(struct code_records *records); /* accepts NULL */

/* Notes the function at an offset. `name` is the image's in the record that refers to it. A caller
 * in a sampled stack is not disassembled. */
void code_records_want(struct code_records *records, struct image *image,
		       const struct image_name *name, uint64_t offset, bool is_caller);

/* Writes those noted since the last time. No record may be open. */
void code_records_write(struct code_records *records, struct writer *writer);

#endif
