/* zlib, gzip, xz and zstd. Streams may follow one another, and zeros may pad them. */
#ifndef BASE_DECOMPRESS_H
#define BASE_DECOMPRESS_H

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/magic.h"

/* Whether the bytes begin as gzip, xz or zstd do. zlib has no magic. */
bool decompress_recognises(const uint8_t *bytes, size_t size);

/* Replaces the contents of `plain`. After a failure, a size above `limit` means that this was the
 * cause, and not damage. */
int decompress(const uint8_t *bytes, size_t size, size_t limit, struct buffer *plain,
	       struct error *error);

struct decompressor;

/* Any magic but that of xz or zstd gives zlib and gzip. All output together may not pass `limit`.
 */
struct decompressor *decompressor_new(enum magic magic, uint64_t limit);
void decompressor_free(struct decompressor *decompressor); /* accepts NULL */

/* Raises the limit, for input that is still arriving. */
void decompressor_allow(struct decompressor *decompressor, uint64_t more);

/* Drops the stream that is unfinished. The limit goes on. */
void decompressor_restart(struct decompressor *decompressor);

/* 1 after appending a bounded amount to `out`, 0 once `in` has given everything, -1 on failure. */
int decompressor_step(struct decompressor *decompressor, struct cursor *in, struct buffer *out,
		      struct error *error);

bool decompressor_in_stream(const struct decompressor *decompressor);
bool decompressor_passed_limit(const struct decompressor *decompressor);
/* Fails unless the input so far was one whole stream or more. */
int decompressor_check_end(const struct decompressor *decompressor, struct error *error);

#endif
