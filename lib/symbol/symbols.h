/* Every source of names, for all the images of a stream. Not thread-safe. */
#ifndef SYMBOL_SYMBOLS_H
#define SYMBOL_SYMBOLS_H

#include "image/image.h"
#include "symbol/table.h"

struct symbols;

/* The functions of an image by file offset, read when first asked for. NULL if there are none. */
const struct symbol_table *symbols_of(struct symbols *symbols, struct image *image);

#endif
