/* Gives a sample its frames, or completes those that it came with. */
#ifndef RESOLVE_CHAINS_H
#define RESOLVE_CHAINS_H

#include "maps/maps.h"
#include "record/stream.h"
#include "resolve/symbol_cache.h"

/* Set the first four, and zero the rest. */
struct chains {
	struct symbol_cache *cache;
	struct maps *maps;
	struct stream *stream;
	bool from_perfetto; /* so a caller's address is that of the call itself */
	uint64_t unmapped, nameless;
	bool has_placed; /* some address lay in a map, or got a name */
};

int chains_resolve(struct chains *chains, const struct record *record, struct error *error);

/* Adds totals to the stream's end record. */
void chains_finish(struct chains *chains);

#endif
