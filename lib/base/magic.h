/* Kinds of file that are known by their first bytes: to unpack one, or to name a wrong input. */
#ifndef BASE_MAGIC_H
#define BASE_MAGIC_H

#include <stddef.h>

enum magic {
	MAGIC_NONE,
	MAGIC_GZIP,
	MAGIC_XZ,
	MAGIC_ZSTD,
	MAGIC_BZIP2,
	MAGIC_ZIP,
	MAGIC_ELF,
	MAGIC_JSON,
	MAGIC_UTF16,
	MAGIC_PERF,
	MAGIC_PERF_BIG_ENDIAN,
	MAGIC_PERF_VERSION_1,
	MAGIC_BRANCH_LIST,
	MAGIC_KINDS,
};

enum magic magic_of(const void *bytes, size_t size);

/* The size of the UTF-8 byte-order mark that the bytes begin with, or 0. */
size_t magic_byte_order_mark(const void *bytes, size_t size);

#endif
