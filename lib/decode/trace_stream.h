/* One unit's bytes in one chunk, as an engine sees them: which thread runs, when, in what code,
 * and where elements and gaps go. Both engines use this, so they agree on all of it. */
#ifndef DECODE_TRACE_STREAM_H
#define DECODE_TRACE_STREAM_H

#include "decode/element.h"
#include "decode/statistics.h"
#include "maps/maps.h"
#include "record/selection.h"

#include <pthread.h>

/* What all strands of a stream share. */
struct world {
	struct space *space;
	pthread_mutex_t lock; /* for the space and its images */
	struct selection selection;
};

/* A stretch of addresses with one answer. */
struct region {
	struct code code;	/* at most REGION_SIZE_LIMIT bytes */
	enum gap_reason reason; /* why `code.bytes` is NULL */
	const char *detail;
	bool dump;     /* of memory, so code may run on past its end */
	uint32_t view; /* the fast engine's; 0 until it sets it */
};

#define REGION_SIZE_LIMIT (UINT64_C(1) << 31)

enum { STRAND_REGIONS = 64, STRAND_PAGES = 256, STRAND_PAGE_BITS = 16 };

struct strand {
	struct unit unit;
	struct chunk chunk;
	struct world *world;
	struct ledger *ledger;
	struct context context;
	struct interval when;
	bool muted; /* the selection leaves out what is running */

	/* Optional, set by the engine: the ticks of the next timestamp, or 0 if it sees none. */
	uint64_t (*peek_timestamp)(void *decoder);
	void *decoder;

	const struct sink *sink;
	void *sink_state;
	bool target_due; /* the sink got a taken branch and waits for its target */
	bool skipped;	 /* ranges were muted since the last that the sink got */
	bool guessed;
	size_t open_gap; /* the ledger's handle while bytes are being lost, or 0 */
	uint64_t open_gap_position;

	struct region regions[STRAND_REGIONS]; /* the first is empty */
	size_t region_count;
	uint8_t region_of_page[STRAND_PAGES];
	struct interval regions_last;
};

/* Opens the sink. The unit and the chunk are copied. */
struct strand *strand_open(struct world *world, struct ledger *ledger, const struct sink *sink,
			   const struct unit *unit, const struct chunk *chunk);
/* `position` is the end of its bytes. */
void strand_close(struct strand *strand, uint64_t position);

struct region *strand_find_region(struct strand *strand, uint64_t address);

/* Never NULL, and valid until the next call for this strand. */
static inline struct region *strand_region(struct strand *strand, uint64_t address)
{
	uint8_t guess = strand->region_of_page[(address >> STRAND_PAGE_BITS) % STRAND_PAGES];
	struct region *region = &strand->regions[guess];

	return address - region->code.start < region->code.size
		       ? region
		       : strand_find_region(strand, address);
}

static inline struct place region_place(const struct region *region, uint64_t address)
{
	return (struct place){address, region->code.image,
			      region->code.offset + (address - region->code.start)};
}

/* The thread that a context would be, whose `pid` and `tid` are ignored. An id that the trace has
 * not given is 0. Engines end a pending branch first if this is not strand->context.tid. */
int32_t strand_thread_of(struct strand *strand, const struct context *context);

/* These two emit their element, and return true if regions found earlier may no longer hold. */
bool strand_set_context(struct strand *strand, uint64_t position, const struct context *context);
bool strand_timestamp(struct strand *strand, uint64_t position, uint64_t ticks);

/* For every other element but a gap. */
void strand_emit_slowly(struct strand *strand, const struct element *element);

static inline void strand_emit(struct strand *strand, const struct element *element)
{
	if (strand->muted || strand->skipped || strand->open_gap ||
	    element->kind == ELEMENT_EXCEPTION) {
		strand_emit_slowly(strand, element);
		return;
	}
	if (element->kind == ELEMENT_RANGE) {
		strand->ledger->instructions += element->range.insns;
		strand->target_due = element->range.ending == ENDS_TAKEN;
	} else if (element->kind == ELEMENT_TARGET) {
		strand->target_due = false;
	}
	strand->sink->element(strand->sink_state, element);
}

/* `place` (with the suspect image) and `detail` may be NULL. Gaps are summed by detail, so it must
 * not hold an address or a count. The bytes from `position` on are lost, up to the next range, the
 * next gap, strand_end_gap() or the end of the strand. */
void strand_gap(struct strand *strand, uint64_t position, enum gap_reason reason,
		const struct place *place, const char *detail);
/* For an address whose region has no bytes. */
void strand_gap_no_code(struct strand *strand, uint64_t position, uint64_t address);
/* For the synchronisation point that an engine was waiting for. */
void strand_end_gap(struct strand *strand, uint64_t position);
/* Loses bytes of a kind that an engine cannot read, and returns their number. */
size_t strand_refuse(struct strand *strand, uint64_t position, size_t size, const char *detail);

#endif
