/* The pseudo-probes and the block address map of one image, as `probes` and `blocks` records. The
 * sections are indexed once, and a function is decoded when it is asked about. Nothing here fails:
 * what cannot be read is left out, with a remark. */
#ifndef RESOLVE_LLVM_LLVM_MAPS_H
#define RESOLVE_LLVM_LLVM_MAPS_H

#include "resolve/dwarf/dwarf.h"

struct llvm_maps;

/* `symbols` may be NULL. All three must outlive the result. */
struct llvm_maps *llvm_maps_open(struct image *image, const struct symbol_table *symbols,
				 struct debug_info *dwarf);
void llvm_maps_free(struct llvm_maps *maps); /* accepts NULL */

/* Writes what has not been written yet of the functions that hold the file offsets from `start` to
 * `last`, with their other parts and clones. */
void llvm_maps_describe(struct llvm_maps *maps, uint64_t start, uint64_t last, uint64_t image_id,
			struct writer *writer);

/* For a new stream: forgets what was written. */
void llvm_maps_restart(struct llvm_maps *maps);

#endif
