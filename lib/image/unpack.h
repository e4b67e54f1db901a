/* Compressed binaries: kernel modules, and the symbols in .gnu_debugdata. */
#ifndef IMAGE_UNPACK_H
#define IMAGE_UNPACK_H

#include "base/decompress.h"

enum { UNPACK_LIMIT = 512 << 20 };

/* The ".xz", ".gz" or ".zst" at the end of the path, or NULL. */
const char *unpack_suffix(const char *path);

/* Fills the empty buffer, with at most UNPACK_LIMIT bytes. */
int unpack(const uint8_t *bytes, size_t size, struct buffer *out, struct error *error);

#endif
