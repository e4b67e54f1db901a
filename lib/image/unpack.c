#include "image/unpack.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

#include <limits.h>
#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { STEP = 1 << 16, XZ_MEMORY_LIMIT = 128 << 20, GZIP_WINDOW = 16 + MAX_WBITS };

static bool unpack_xz(const uint8_t *bytes, size_t size, struct buffer *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);

	stream.next_in = bytes;
	stream.avail_in = size;
	while (status == LZMA_OK && out->size < UNPACK_LIMIT) {
		stream.next_out = buffer_reserve(out, STEP);
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		out->size += STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

static bool unpack_gzip(const uint8_t *bytes, size_t size, struct buffer *out)
{
	z_stream stream = {.next_in = bytes, .avail_in = (uInt)min_u64(size, UINT_MAX)};
	int status = inflateInit2(&stream, GZIP_WINDOW);

	while (status == Z_OK && out->size < UNPACK_LIMIT) {
		stream.next_out = buffer_reserve(out, STEP);
		stream.avail_out = STEP;
		status = inflate(&stream, Z_NO_FLUSH);
		out->size += STEP - stream.avail_out;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static bool unpack_zstd(const uint8_t *bytes, size_t size, struct buffer *out)
{
	ZSTD_DCtx *context = ZSTD_createDCtx();
	ZSTD_inBuffer input = {bytes, size, 0};
	size_t status = 1;

	while (context && status && !ZSTD_isError(status) && out->size < UNPACK_LIMIT) {
		ZSTD_outBuffer output = {buffer_reserve(out, STEP), STEP, 0};

		status = ZSTD_decompressStream(context, &output, &input);
		out->size += output.pos;
		if (!output.pos && input.pos == input.size)
			break;
	}
	ZSTD_freeDCtx(context);
	return status == 0;
}

static const struct packing {
	const char *suffix, *magic;
	bool (*unpack)(const uint8_t *bytes, size_t size, struct buffer *out);
} packings[] = {
	{".xz", "\3757zXZ", unpack_xz},
	{".gz", "\037\213", unpack_gzip},
	{".zst", "\050\265\057\375", unpack_zstd},
};

const char *unpack_suffix(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(packings); i++)
		if (text_ends_with(path, packings[i].suffix))
			return path + strlen(path) - strlen(packings[i].suffix);
	return NULL;
}

static const struct packing *packing_of(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < COUNT_OF(packings); i++) {
		size_t length = strlen(packings[i].magic);

		if (size >= length && memcmp(bytes, packings[i].magic, length) == 0)
			return &packings[i];
	}
	return NULL;
}

bool unpack_recognises(const uint8_t *bytes, size_t size)
{
	return packing_of(bytes, size);
}

int unpack(const uint8_t *bytes, size_t size, struct buffer *out, struct error *error)
{
	const struct packing *packing = packing_of(bytes, size);

	if (packing && packing->unpack(bytes, size, out))
		return 0;
	if (out->size >= UNPACK_LIMIT)
		return error_set(error, "unpacks to more than the limit of %d MiB",
				 UNPACK_LIMIT >> 20);
	return error_set(error, "the compressed data is damaged");
}
