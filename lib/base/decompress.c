#include "base/decompress.h"

#include "base/memory.h"
#include "base/number.h"

#include <inttypes.h>
#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
	STEP = 256 << 10,	       /* more than the largest block of zstd */
	ZLIB_OR_GZIP = 32 + MAX_WBITS, /* for inflateInit2() */
	XZ_MEMORY_LIMIT = 128 << 20,
};

struct decompressor {
	enum magic magic;
	ZSTD_DStream *zstd;
	lzma_stream xz;
	z_stream zlib;
	uint64_t limit, written;
	bool in_stream, had_stream;
	bool full; /* the last step filled its room, so more may be waiting */
};

bool decompress_recognises(const uint8_t *bytes, size_t size)
{
	enum magic magic = magic_of(bytes, size);

	return magic == MAGIC_GZIP || magic == MAGIC_XZ || magic == MAGIC_ZSTD;
}

struct decompressor *decompressor_new(enum magic magic, uint64_t limit)
{
	struct decompressor *decompressor = must_calloc(1, sizeof *decompressor);

	decompressor->magic = magic;
	decompressor->limit = limit;
	if (magic == MAGIC_ZSTD)
		decompressor->zstd = ZSTD_createDStream();
	else if (magic != MAGIC_XZ)
		inflateInit2(&decompressor->zlib, ZLIB_OR_GZIP);
	return decompressor;
}

void decompressor_free(struct decompressor *decompressor)
{
	if (!decompressor)
		return;
	ZSTD_freeDStream(decompressor->zstd);
	lzma_end(&decompressor->xz);
	inflateEnd(&decompressor->zlib);
	free(decompressor);
}

void decompressor_restart(struct decompressor *decompressor)
{
	decompressor->in_stream = decompressor->had_stream = decompressor->full = false;
}

/* Each of these three starts a stream unless one is open, and notes whether it is still open. */
static int step_zstd(struct decompressor *decompressor, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
		     struct error *error)
{
	size_t status;

	if (!decompressor->in_stream)
		ZSTD_DCtx_reset(decompressor->zstd, ZSTD_reset_session_only);
	status = ZSTD_decompressStream(decompressor->zstd, out, in);
	decompressor->in_stream = status != 0;
	if (!ZSTD_isError(status))
		return 0;
	return error_set(error, "zstd: %s", ZSTD_getErrorName(status));
}

static int step_xz(struct decompressor *decompressor, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
		   struct error *error)
{
	lzma_stream *xz = &decompressor->xz;
	lzma_ret status =
		decompressor->in_stream ? LZMA_OK : lzma_stream_decoder(xz, XZ_MEMORY_LIMIT, 0);

	xz->next_in = in->src;
	xz->avail_in = in->size;
	xz->next_out = out->dst;
	xz->avail_out = out->size;
	if (status == LZMA_OK)
		status = lzma_code(xz, LZMA_RUN);
	in->pos = in->size - xz->avail_in;
	out->pos = out->size - xz->avail_out;
	decompressor->in_stream = status != LZMA_STREAM_END;
	if (status == LZMA_MEMLIMIT_ERROR)
		return error_set(error, "xz needs more than the limit of %d MiB of memory for it",
				 XZ_MEMORY_LIMIT >> 20);
	return status == LZMA_OK || status == LZMA_STREAM_END
		       ? 0
		       : error_set(error, "xz: the data is corrupt");
}

static int step_zlib(struct decompressor *decompressor, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
		     struct error *error)
{
	z_stream *zlib = &decompressor->zlib;
	int status;

	if (!decompressor->in_stream)
		inflateReset(zlib);
	zlib->next_in = in->src;
	zlib->avail_in = (unsigned)in->size;
	zlib->next_out = out->dst;
	zlib->avail_out = (unsigned)out->size;
	status = inflate(zlib, Z_NO_FLUSH);
	in->pos = in->size - zlib->avail_in;
	out->pos = out->size - zlib->avail_out;
	decompressor->in_stream = status != Z_STREAM_END;
	if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
		return 0;
	return error_set(error, "zlib: %s", zlib->msg ? zlib->msg : zError(status));
}

static int step(struct decompressor *decompressor, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
		struct error *error)
{
	if (decompressor->magic == MAGIC_ZSTD)
		return step_zstd(decompressor, in, out, error);
	if (decompressor->magic == MAGIC_XZ)
		return step_xz(decompressor, in, out, error);
	return step_zlib(decompressor, in, out, error);
}

int decompressor_step(struct decompressor *decompressor, struct cursor *in, struct buffer *out,
		      struct error *error)
{
	while (!decompressor->in_stream && in->left && !*in->at)
		cursor_take(in, 1);
	if (!in->left && !(decompressor->full && decompressor->in_stream))
		return 0;

	ZSTD_inBuffer from = {in->at, min_u64(in->left, STEP), 0};
	ZSTD_outBuffer to = {buffer_reserve(out, STEP), STEP, 0};
	int status = step(decompressor, &from, &to, error);

	cursor_take(in, from.pos);
	out->size += to.pos;
	if (status)
		return -1;
	decompressor->written += to.pos;
	decompressor->full = to.pos == to.size;
	decompressor->had_stream = true;
	if (decompressor_passed_limit(decompressor))
		return error_set(error, "decompresses to more than the limit of %" PRIu64 " bytes",
				 decompressor->limit);
	return 1;
}

void decompressor_allow(struct decompressor *decompressor, uint64_t more)
{
	decompressor->limit = add_saturating(decompressor->limit, more);
}

bool decompressor_in_stream(const struct decompressor *decompressor)
{
	return decompressor->in_stream;
}

bool decompressor_passed_limit(const struct decompressor *decompressor)
{
	return decompressor->written > decompressor->limit;
}

int decompressor_check_end(const struct decompressor *decompressor, struct error *error)
{
	if (decompressor->had_stream && !decompressor->in_stream)
		return 0;
	return error_set(error, "the compressed data ends too soon");
}

int decompress(const uint8_t *bytes, size_t size, size_t limit, struct buffer *plain,
	       struct error *error)
{
	struct decompressor *decompressor = decompressor_new(magic_of(bytes, size), limit);
	struct cursor in = {bytes, size, false};
	int status;

	plain->size = 0;
	do
		status = decompressor_step(decompressor, &in, plain, error);
	while (status > 0);
	if (!status)
		status = decompressor_check_end(decompressor, error);
	decompressor_free(decompressor);
	return status;
}
