/* Names for the entries of a procedure linkage table, which have no symbols. */
#ifndef IMAGE_SYMBOL_PLT_H
#define IMAGE_SYMBOL_PLT_H

#include "image/image.h"
#include "image/symbol/table.h"

/* `resolvers` has the indirect functions by link-time address, sorted. */
void plt_add_symbols(struct symbol_table *table, struct image *image,
		     const struct symbol_table *resolvers);

#endif
