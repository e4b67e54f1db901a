/* Every source of names, for all the images of a stream. Not thread-safe. */
#ifndef IMAGE_SYMBOL_SYMBOLS_H
#define IMAGE_SYMBOL_SYMBOLS_H

#include "image/image.h"
#include "image/symbol/table.h"
#include "record/record.h"

#define KERNEL_PATH "[kernel.kallsyms]"

struct symbols;

struct symbols *symbols_new(struct images *images);
void symbols_free(struct symbols *symbols);

/* Learns from a symbol record. Symbols found in the recording's tables before this may move. */
int symbols_read(struct symbols *symbols, const struct record *record, struct error *error);

/* The functions of an image by file offset, read when first asked for: those of its files or,
 * failing that, the recording's. NULL if there are none. */
const struct symbol_table *symbols_of(struct symbols *symbols, struct image *image);

/* What the recording says of a path. Each may be NULL. */
const struct symbol_table *symbols_by_offset(struct symbols *symbols, const char *path);
const struct symbol_table *symbols_by_address(struct symbols *symbols, const char *path);
bool symbols_recorded_vaddr(struct symbols *symbols, const char *path, uint64_t offset,
			    uint64_t *vaddr);

/* For images_forget(). */
void symbols_release_unused(struct symbols *symbols);
/* A running JIT compiler goes on adding to its map, which is then read again. */
void symbols_forget_jits(struct symbols *symbols);

/* Takes the place of the kallsyms that was saved with the kernel. It stays the caller's. */
void symbols_use_kallsyms(struct symbols *symbols, const struct symbol_table *kallsyms);

/* By run-time address, or NULL. `kernel` may be NULL. */
const struct symbol_table *symbols_kallsyms(struct symbols *symbols, struct image *kernel);
const struct symbol_table *symbols_of_jit(struct symbols *symbols, int32_t pid);

/* The link-time address of an anchor: "_text" or "_stext" in vmlinux, ".text" in a module. */
bool symbols_anchor(struct image *image, const char *anchor, uint64_t *vaddr);

#endif
