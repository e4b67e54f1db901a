/* What the files of each image say: symbols and DWARF, read when first needed and shared by all
 * the streams of a run. */
#ifndef RESOLVE_SYMBOL_CACHE_H
#define RESOLVE_SYMBOL_CACHE_H

#include "resolve/llvm/llvm_maps.h"

struct symbol_cache;

/* The options must outlive the symbol cache. */
struct symbol_cache *symbol_cache_new(const struct image_options *options);
void symbol_cache_free(struct symbol_cache *cache); /* accepts NULL */

struct images *symbol_cache_images(struct symbol_cache *cache);

/* For a new stream, which has been told no source lines yet. */
void symbol_cache_restart(struct symbol_cache *cache);

/* For images_forget(). It takes a symbol cache. */
void symbol_cache_release_unused(void *self);

/* By file offset; NULL if the image's files have none. */
const struct symbol_table *symbol_cache_symbols(struct symbol_cache *cache, struct image *image);
struct debug_info *symbol_cache_dwarf(struct symbol_cache *cache, struct image *image);
struct llvm_maps *symbol_cache_llvm_maps(struct symbol_cache *cache, struct image *image);

/* An empty writer that keeps what it is given, until the next call. */
struct writer *symbol_cache_scratch(struct symbol_cache *cache);

/* Counts a place that got no name. */
void symbol_cache_note_nameless(struct symbol_cache *cache, struct image *image);

/* Tells of the binaries whose absence left the most places nameless. */
void symbol_cache_remark_missing(struct symbol_cache *cache, bool has_kallsyms);

#endif
