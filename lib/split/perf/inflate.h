/* zstd streams, taken a step at a time within a budget. */
#ifndef SPLIT_PERF_INFLATE_H
#define SPLIT_PERF_INFLATE_H

#include "base/buffer.h"
#include "base/bytes.h"

struct perf_inflater {
	struct ZSTD_DCtx_s *context;
	uint64_t budget;
	bool draining; /* the last step may have left output behind */
	bool in_frame;
	bool spent; /* the budget ran out */
};

/* The budget follows the size of the file that holds the streams. */
struct perf_inflater perf_inflater_for(uint64_t file_size);
/* For a file that has grown. */
void perf_inflater_allow(struct perf_inflater *inflater, uint64_t more_bytes);
void perf_inflater_restart(struct perf_inflater *inflater);
void perf_inflater_free(struct perf_inflater *inflater);

/* 1 after appending a bounded amount to `out`, 0 once `in` has given everything, -1 on failure. */
int perf_inflate(struct perf_inflater *inflater, struct cursor *in, struct buffer *out,
		 struct error *error);

#endif
