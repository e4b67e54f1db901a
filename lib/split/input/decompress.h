/* zlib, gzip and zstd, told apart by content, with a limit on what comes out. */
#ifndef SPLIT_INPUT_DECOMPRESS_H
#define SPLIT_INPUT_DECOMPRESS_H

#include "split/input/input.h"

enum {
	/* A compressed file may grow to this many bytes, plus its size times the ratio. */
	DECOMPRESSED_FILE_LIMIT = 256 << 20,
	DECOMPRESSED_RATIO_LIMIT = 200,
};

/* Replaces the contents of `plain`. After a failure, a size above `limit` means that this was the
 * cause, and not damage. */
int decompress(const uint8_t *bytes, size_t size, size_t limit, struct buffer *plain,
	       struct error *error);

/* Whether the input's head passes `test`, after decompression if it is a gzip or zstd file. */
bool decompress_recognise(const struct input *input, bool (*test)(const uint8_t *, size_t));

/* If the input is such a file, puts a plain copy in its place. */
int decompress_input(struct input *input, struct error *error);

#endif
