/* The DWARF of one image, as `function` records and as frames. A compilation unit is decoded when
 * it is first asked about. Nothing here fails: what is wrong goes in the `debug` record. */
#ifndef RESOLVE_DWARF_DWARF_H
#define RESOLVE_DWARF_DWARF_H

#include "image/image.h"
#include "image/symbol/table.h"
#include "record/source_lines.h"

enum lines_wanted {
	NO_LINES,
	SPARSE_LINES,	/* of the functions that ran */
	LINES_THAT_RAN, /* of the units that ran */
	ALL_LINES,
};

struct debug_info;

/* `symbols` may be NULL. Both must outlive the result. */
struct debug_info *debug_info_open(struct image *image, const struct symbol_table *symbols);
void debug_info_free(struct debug_info *info); /* accepts NULL */

/* Writes what has not been written yet: the `debug` record, and what is wanted for the file offsets
 * from `start` to `last`. A small program is always described whole. */
void debug_info_describe(struct debug_info *info, enum lines_wanted wanted, uint64_t start,
			 uint64_t last, uint64_t image_id, struct writer *writer);

/* For a new stream: forgets what was written. */
void debug_info_restart(struct debug_info *info);

/* As lines_frames(). The texts live as long as `info`. */
size_t debug_info_frames(struct debug_info *info, uint64_t offset, struct lines_frame *frames,
			 size_t max);

#endif
