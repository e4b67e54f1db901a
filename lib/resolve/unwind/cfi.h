/* The call frame information of images, from .eh_frame or else .debug_frame, read with libdw. */
#ifndef RESOLVE_UNWIND_CFI_H
#define RESOLVE_UNWIND_CFI_H

#include "base/table.h"
#include "image/image.h"

#include <elfutils/libdw.h>

struct cfi_cache {
	struct table images, rows;
};

struct cfi_cache cfi_cache_new(void);
void cfi_cache_free(struct cfi_cache *cache);

/* The rules that hold at an offset, or NULL. Valid until the next call. */
Dwarf_Frame *cfi_rules_at(struct cfi_cache *cache, struct image *image, uint64_t offset);

#endif
