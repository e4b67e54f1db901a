#include "split/input/decompress.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/number.h"

#include <inttypes.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
	STEP = 256 << 10,	       /* more than the largest block of zstd */
	ZLIB_OR_GZIP = 32 + MAX_WBITS, /* for inflateInit2() */
};

struct decompressor {
	ZSTD_DStream *zstd; /* NULL for zlib */
	z_stream zlib;
	ZSTD_inBuffer in;
	bool full;     /* the last step filled its room, so more may be waiting */
	bool complete; /* the input so far ends with a whole stream */
};

static bool is_zstd(const uint8_t *bytes, size_t size)
{
	return size >= sizeof(uint32_t) && load_u32(bytes) == ZSTD_MAGICNUMBER;
}

static bool is_compressed_file(const struct input *input)
{
	return is_zstd(input->head, input->head_size) || memcmp(input->head, "\x1f\x8b", 2) == 0;
}

static void start(struct decompressor *decompressor, const uint8_t *head, size_t size)
{
	*decompressor = (struct decompressor){0};
	if (is_zstd(head, size)) {
		decompressor->zstd = ZSTD_createDStream();
		if (decompressor->zstd)
			return;
	} else if (inflateInit2(&decompressor->zlib, ZLIB_OR_GZIP) == Z_OK) {
		return;
	}
	fatal("out of memory");
}

static void stop(struct decompressor *decompressor)
{
	if (decompressor->zstd)
		ZSTD_freeDStream(decompressor->zstd);
	else
		inflateEnd(&decompressor->zlib);
}

static int step_zstd(struct decompressor *decompressor, ZSTD_outBuffer *out, struct error *error)
{
	size_t status = ZSTD_decompressStream(decompressor->zstd, out, &decompressor->in);

	decompressor->complete = status == 0;
	return ZSTD_isError(status) ? error_set(error, "zstd: %s", ZSTD_getErrorName(status)) : 0;
}

static int step_zlib(struct decompressor *decompressor, ZSTD_outBuffer *out, struct error *error)
{
	ZSTD_inBuffer *in = &decompressor->in;
	z_stream *zlib = &decompressor->zlib;
	size_t offered = min_u64(in->size - in->pos, STEP);
	int status;

	/* Streams may follow one another. */
	if (decompressor->complete)
		inflateReset(zlib);
	zlib->next_in = (const uint8_t *)in->src + in->pos;
	zlib->avail_in = (unsigned)offered;
	zlib->next_out = out->dst;
	zlib->avail_out = (unsigned)out->size;
	status = inflate(zlib, Z_NO_FLUSH);
	in->pos += offered - zlib->avail_in;
	out->pos = out->size - zlib->avail_out;
	decompressor->complete = status == Z_STREAM_END;
	if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
		return 0;
	return error_set(error, "zlib: %s", zlib->msg ? zlib->msg : zError(status));
}

static bool has_work(const struct decompressor *decompressor)
{
	return decompressor->in.pos < decompressor->in.size ||
	       (decompressor->full && !decompressor->complete);
}

/* Appends up to `room` bytes. */
static int step(struct decompressor *decompressor, struct buffer *plain, size_t room,
		struct error *error)
{
	ZSTD_outBuffer out = {buffer_reserve(plain, room), room, 0};
	int result = (decompressor->zstd ? step_zstd : step_zlib)(decompressor, &out, error);

	plain->size += out.pos;
	decompressor->full = out.pos == room;
	return result;
}

static int refuse_size(uint64_t limit, struct error *error)
{
	return error_set(error, "decompresses to more than the limit of %" PRIu64 " bytes", limit);
}

static int check_complete(const struct decompressor *decompressor, struct error *error)
{
	return decompressor->complete ? 0 : error_set(error, "the compressed data ends too soon");
}

int decompress(const uint8_t *bytes, size_t size, size_t limit, struct buffer *plain,
	       struct error *error)
{
	struct decompressor decompressor;
	int result = 0;

	start(&decompressor, bytes, size);
	decompressor.in = (ZSTD_inBuffer){bytes, size, 0};
	plain->size = 0;
	while (!result && has_work(&decompressor)) {
		result = step(&decompressor, plain, min_u64(STEP, limit + 1 - plain->size), error);
		if (plain->size > limit)
			result = refuse_size(limit, error);
	}
	stop(&decompressor);
	return result ? -1 : check_complete(&decompressor, error);
}

static int feed(struct decompressor *decompressor, const struct input *input, uint64_t offset,
		struct buffer *packed, struct error *error)
{
	size_t size = min_u64(input->size - offset, STEP);
	uint8_t *bytes = buffer_reserve(packed, STEP);

	decompressor->in = (ZSTD_inBuffer){bytes, size, 0};
	return input_read(input, offset, bytes, size, error);
}

bool decompress_recognise(const struct input *input, bool (*test)(const uint8_t *, size_t))
{
	struct decompressor decompressor;
	struct buffer packed = {0};
	struct buffer head = {0};
	struct error ignored;
	bool found;

	if (!is_compressed_file(input))
		return test(input->head, input->head_size);
	start(&decompressor, input->head, input->head_size);
	found = !feed(&decompressor, input, 0, &packed, &ignored) &&
		!step(&decompressor, &head, INPUT_HEAD_SIZE, &ignored) &&
		test(head.bytes, head.size);
	stop(&decompressor);
	buffer_free(&packed);
	buffer_free(&head);
	return found;
}

/* Writes out all that the input fed so far holds. */
static int drain(struct decompressor *decompressor, struct file_extent *copy, uint64_t limit,
		 struct buffer *plain, struct error *error)
{
	while (has_work(decompressor)) {
		plain->size = 0;
		if (step(decompressor, plain, STEP, error))
			return -1;
		copy->size += plain->size;
		if (copy->size > limit)
			return refuse_size(limit, error);
		if (file_write_all(copy->fd, plain->bytes, plain->size))
			return error_errno(error, "cannot write a temporary file (set TMPDIR)");
	}
	return 0;
}

static int copy_plain(const struct input *input, struct file_extent *copy, struct error *error)
{
	uint64_t limit = DECOMPRESSED_FILE_LIMIT + input->size * DECOMPRESSED_RATIO_LIMIT;
	struct decompressor decompressor;
	struct buffer packed = {0};
	struct buffer plain = {0};
	uint64_t offset = 0;
	int result = 0;

	start(&decompressor, input->head, input->head_size);
	for (; !result && offset < input->size; offset += decompressor.in.pos)
		result = feed(&decompressor, input, offset, &packed, error) ||
			 drain(&decompressor, copy, limit, &plain, error);
	stop(&decompressor);
	buffer_free(&packed);
	buffer_free(&plain);
	if (result || check_complete(&decompressor, error))
		return error_prefix(error, "%s: byte %" PRIu64, input->name, offset);
	return 0;
}

int decompress_input(struct input *input, struct error *error)
{
	struct file_extent copy = {0};

	if (!is_compressed_file(input))
		return 0;
	copy.fd = file_temporary(error);
	if (copy.fd < 0)
		return -1;
	if (copy_plain(input, &copy, error)) {
		close(copy.fd);
		return -1;
	}
	close(input->fd);
	input->fd = copy.fd;
	input->size = copy.size;
	input->head_size = min_u64(copy.size, sizeof input->head);
	memset(input->head, 0, sizeof input->head);
	return input_read(input, 0, input->head, input->head_size, error);
}
