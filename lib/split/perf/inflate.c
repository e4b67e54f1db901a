#include "split/perf/inflate.h"

#include "base/number.h"

#include <zstd.h>

/* A file may expand to this many times its size, and this many MiB more. */
enum { EXPANSION_LIMIT = 1024, EXPANSION_LIMIT_SLACK = 256 };
enum { STEP = 1 << 17 };

struct perf_inflater perf_inflater_for(uint64_t file_size)
{
	struct perf_inflater inflater = {.budget = (uint64_t)EXPANSION_LIMIT_SLACK << 20};

	perf_inflater_allow(&inflater, file_size);
	return inflater;
}

void perf_inflater_allow(struct perf_inflater *inflater, uint64_t more_bytes)
{
	inflater->budget =
		add_saturating(inflater->budget, multiply_saturating(more_bytes, EXPANSION_LIMIT));
}

void perf_inflater_restart(struct perf_inflater *inflater)
{
	if (inflater->context)
		ZSTD_DCtx_reset(inflater->context, ZSTD_reset_session_only);
	inflater->draining = inflater->in_frame = false;
}

void perf_inflater_free(struct perf_inflater *inflater)
{
	ZSTD_freeDCtx(inflater->context);
	inflater->context = NULL;
}

int perf_inflate(struct perf_inflater *inflater, struct cursor *in, struct buffer *out,
		 struct error *error)
{
	ZSTD_inBuffer from = {in->at, in->left, 0};
	ZSTD_outBuffer to = {buffer_reserve(out, STEP), STEP, 0};
	size_t hint;

	if (!in->left && !inflater->draining)
		return 0;
	if (!inflater->context && !(inflater->context = ZSTD_createDCtx()))
		fatal("out of memory");
	hint = ZSTD_decompressStream(inflater->context, &to, &from);
	if (ZSTD_isError(hint))
		return error_set(error, "cannot decompress: %s", ZSTD_getErrorName(hint));
	inflater->spent = to.pos > inflater->budget;
	if (inflater->spent)
		return error_set(error,
				 "the decompressed size passes the limit of %d times the file's "
				 "plus %d MiB",
				 EXPANSION_LIMIT, EXPANSION_LIMIT_SLACK);
	inflater->budget -= to.pos;
	inflater->in_frame = hint != 0;
	inflater->draining = inflater->in_frame && to.pos == to.size;
	cursor_take(in, from.pos);
	out->size += to.pos;
	return 1;
}
