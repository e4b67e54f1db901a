/* Gives a sample its frames, or completes those that it came with. */
#ifndef RESOLVE_CHAINS_H
#define RESOLVE_CHAINS_H

#include "maps/maps.h"
#include "record/stream.h"
#include "resolve/code_records.h"
#include "resolve/unwind/unwind.h"

/* Set the first six, zero the rest, and call chains_start(). */
struct chains {
	struct symbol_cache *cache;
	struct maps *maps;
	struct stream *stream;
	struct code_records *code;
	bool from_perfetto;  /* so a caller's address is that of the call itself */
	bool numbers_frames; /* one that comes again is only its number */
	uint64_t unmapped, nameless;
	bool has_placed; /* some address lay in a map, or got a name */
	struct table known_frames;
	struct arena spellings;
	struct unwinder unwinder;
	struct sampled_stack stack;
};

void chains_start(struct chains *chains);
void chains_free(struct chains *chains); /* also if it was only zeroed */

int chains_resolve(struct chains *chains, const struct record *record, struct error *error);

/* Adds totals to the stream's end record. */
void chains_finish(struct chains *chains);

#endif
