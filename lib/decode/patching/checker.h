/* Reads a trace stream's kernel trace ahead of its engine. Where a run of atoms needs other code
 * than was believed, the engine is shown that; where no code can be decided on, it is shown none,
 * so that the run is a gap and nothing of it is counted. */
#ifndef DECODE_PATCHING_CHECKER_H
#define DECODE_PATCHING_CHECKER_H

#include "decode/engine.h"
#include "decode/patching/fit.h"

struct checker;

/* For as long as one decoder of the engine is open. NULL if the trace needs or allows no check. */
struct checker *checker_new(struct trace_stream *trace, struct fit_cache *cache,
			    const struct engine *engine, void *decoder);
void checker_free(struct checker *checker); /* accepts NULL */

/* In place of the engine's feed(). */
size_t checker_feed(struct checker *checker, const uint8_t *bytes, size_t size, uint64_t position,
		    bool last);

/* Turns the region that the maps gave into what the engine should see. Needs the lock. */
void checker_patch_region(const struct trace_stream *trace, uint64_t address,
			  struct region *region);

#endif
