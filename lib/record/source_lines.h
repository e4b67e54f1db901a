/* The source lines of one image: its `debug` and `function` records, and with them its `probes` and
 * `blocks`. */
#ifndef RECORD_SOURCE_LINES_H
#define RECORD_SOURCE_LINES_H

#include "record/code_maps.h"
#include "record/function.h"

/* The `debug` record. */
struct lines_debug {
	uint32_t units;		   /* compilation units that have code */
	uint32_t instruction_size; /* the least */
	bool flow_sensitive, pseudo_probes;
	bool sparse, whole;  /* only the functions that ran were written; all were */
	const char *problem; /* why there are no units, or NULL */
};

void lines_debug_write(const struct lines_debug *debug, uint64_t image, struct writer *writer);

struct lines;

struct lines *lines_new(void);
void lines_free(struct lines *lines); /* accepts NULL */

/* Takes a record of any of those types. Duplicates collapse, and order does not matter. */
int lines_add(struct lines *lines, const struct record *record, struct error *error);

/* Takes over a function whose texts are shared through lines_names(), or last as long. */
void lines_add_function(struct lines *lines, struct lines_function *function);
struct names *lines_names(struct lines *lines);

/* Shrinks the functions to what lines_frames() needs. They are then not to be written. */
void lines_keep_only_frames(struct lines *lines);

/* Everything, sorted. */
void lines_write(struct lines *lines, uint64_t image, struct writer *writer);

const struct code_maps *lines_code_maps(struct lines *lines); /* sorted */

/* The rest accept NULL. What they return is valid until something is added. */

const struct lines_debug *lines_debug(const struct lines *lines);		      /* or NULL */
const struct lines_function *lines_functions(struct lines *lines, size_t *count);     /* by start */
const struct lines_function *lines_function_at(struct lines *lines, uint64_t offset); /* or NULL */

struct lines_frame {
	const char *name, *file; /* either may be NULL */
	uint32_t line, decl_line, discriminator;
};

/* Into an open object of a sample's "frames" or "inlined". Leaves out what is NULL or 0. */
void lines_frame_write(struct writer *writer, const char *symbol, const char *file, uint32_t line,
		       uint32_t start_line);

/* Where the instruction at a file offset came from: the innermost inlined function first, the real
 * function last. Returns how many frames were filled, 0 if the place is unknown. */
size_t lines_frames(struct lines *lines, uint64_t offset, struct lines_frame *frames, size_t max);

/* The next offset at which lines_frames() may give another answer, or UINT64_MAX. */
uint64_t lines_run_end(struct lines *lines, uint64_t offset);

#endif
