/* Recordings that were compressed whole, with gzip, xz or zstd. */
#ifndef SPLIT_INPUT_DECOMPRESS_H
#define SPLIT_INPUT_DECOMPRESS_H

#include "base/decompress.h"
#include "split/input/input.h"

enum {
	/* A compressed file may grow to this many bytes, plus its size times the ratio. */
	DECOMPRESSED_FILE_LIMIT = 256 << 20,
	DECOMPRESSED_RATIO_LIMIT = 200,
};

/* Whether the input's head passes `test`, after decompression if it is compressed. */
bool decompress_recognise(const struct input *input, bool (*test)(const uint8_t *, size_t));

/* If the input is compressed, puts a plain copy in its place. */
int decompress_input(struct input *input, struct error *error);

#endif
