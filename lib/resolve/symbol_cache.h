/* What the files of each image say: symbols and DWARF, read when first needed and shared by all
 * the streams of a run. */
#ifndef RESOLVE_SYMBOL_CACHE_H
#define RESOLVE_SYMBOL_CACHE_H

#include "resolve/dwarf/dwarf.h"

struct library;

/* The options must outlive the library. */
struct library *library_new(const struct image_options *options);
void library_free(struct library *library); /* accepts NULL */

struct images *library_images(struct library *library);

/* For a new stream, which has been told no source lines yet. */
void library_restart(struct library *library);

/* By file offset; NULL if the image's files have none. */
const struct symbol_table *library_symbols(struct library *library, struct image *image);
struct debug_info *library_dwarf(struct library *library, struct image *image);

/* An empty writer that keeps what it is given, until the next call. */
struct writer *library_scratch(struct library *library);

/* Counts a place that got no name. */
void library_note_nameless(struct library *library, struct image *image);

/* Tells of the binaries whose absence left the most places nameless. */
void library_remark_missing(struct library *library);

#endif
