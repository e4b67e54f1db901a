/* A decoder engine: turns a trace stream's bytes into elements. */
#ifndef DECODE_ENGINE_H
#define DECODE_ENGINE_H

#include "decode/trace_stream.h"

/* A long trace stream is fed in windows of this size, however its bytes were cut into records. */
enum { ENGINE_WINDOW = 256 << 10 };

struct engine {
	/* `shared` is the engine's own state for the calling thread, if it has any. All calls for
	 * one trace stream come from one thread, which may have several open. */
	void *(*open)(void *shared, struct trace_stream *trace);
	/* Decodes bytes that begin at `position`, and returns how many it used. The rest come again
	 * with more after them. `last` says that none follow, or only after a barrier: all are
	 * used, every pending target is reported, and the engine is closed next. */
	size_t (*feed)(void *decoder, const uint8_t *bytes, size_t size, uint64_t position,
		       bool last);
	void (*close)(void *decoder);
};

#endif
