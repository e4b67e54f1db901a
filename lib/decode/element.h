/* What a decoder engine says happened, in order, and the sinks that listen. */
#ifndef DECODE_ELEMENT_H
#define DECODE_ELEMENT_H

#include "image/image.h"
#include "record/counted.h"
#include "record/gap.h"
#include "record/trace.h"
#include "record/unit.h"
#include "record/weight.h"

enum isa { ISA_A64, ISA_A32, ISA_T32 };

/* One instruction's location. */
struct place {
	uint64_t addr;	     /* run-time */
	struct image *image; /* NULL if no map holds it */
	uint64_t offset;
};

enum range_ending {
	ENDS_TAKEN,	/* a branch, whose ELEMENT_TARGET follows before any other range or gap */
	ENDS_NOT_TAKEN, /* a branch */
	ENDS_WAYPOINT,	/* an instruction that has an atom but is no branch: ISB, WFI, TSTART */
	ENDS_CUT,	/* no atom: an exception, a Q element or the end of a map */
};

enum element_kind {
	ELEMENT_RANGE,
	ELEMENT_TARGET,	 /* where the last taken branch went, or that this will never be known */
	ELEMENT_ADDRESS, /* an address packet set the position; after the target that it gives */
	ELEMENT_CONTEXT,
	ELEMENT_EXCEPTION, /* after the range that it cut */
	ELEMENT_TRACE_ON,  /* code ran untraced, by design */
	ELEMENT_TIMESTAMP,
	ELEMENT_CYCLES,		  /* since the last count */
	ELEMENT_UNKNOWN_CYCLES,	  /* a count that the unit could not give */
	ELEMENT_TIMESTAMP_CYCLES, /* from the last count to a timestamp; the next count has them too
				   */
	ELEMENT_NOTE, /* events, markers, instrumentation and transactions: no effect on flow */
	ELEMENT_GAP,
	ELEMENT_SELECTION, /* only for a sink that follows what is not selected */
};

struct context {
	int32_t pid, tid; /* NO_TASK if unknown */
	uint32_t context_id, vmid;
	bool has_id;   /* the trace gave one of those, if only 0 */
	uint8_t level; /* exception level */
	bool aarch64, secure;
};

enum interpolation { NOT_INTERPOLATED, BY_INSTRUCTIONS, BY_CYCLES };

/* NULL if not interpolated. */
static inline const char *interpolation_name(enum interpolation how)
{
	return how == BY_CYCLES ? "cycles" : how == BY_INSTRUCTIONS ? "instructions" : NULL;
}

/* A range's share of the cycles and the time. Zeroed unless the sink wants either. */
struct range_cost {
	uint64_t nanoseconds;
	uint64_t time; /* when it ended, or 0 */
	uint32_t cycles;
	uint8_t interpolation; /* of `time` */
	bool has_cycles;
};

static inline uint64_t range_weight(const struct range_cost *cost, enum weight weight)
{
	return weight == WEIGHT_CYCLES ? cost->cycles
	       : weight == WEIGHT_TIME ? cost->nanoseconds
				       : 0;
}

struct element {
	enum element_kind kind;
	uint64_t position; /* of the packet, among the unit's bytes in the chunk */
	union {
		struct {
			struct place first;
			uint32_t last; /* bytes from the first instruction to the last */
			uint32_t size; /* bytes in all */
			uint32_t insns;
			enum range_ending ending;
			enum branch_kind branch; /* if it ends in one */
			enum isa isa;
			struct range_cost cost;
		} range;
		struct {
			bool known;
			struct place place;
			enum isa isa;
			struct place from; /* the branch itself */
			enum branch_kind branch;
		} target; /* and, without the last two, ELEMENT_ADDRESS */
		struct context context;
		struct {
			uint32_t type;
			bool has_address;
			uint64_t resume; /* the preferred return address */
		} exception;
		struct {
			uint64_t ticks;
			bool has_time; /* the ticks convert to the recording's clock */
			uint64_t time;
		} timestamp;
		uint64_t cycles;
		struct {
			const char *name;
			uint64_t value;
		} note;
		struct gap gap;
		bool selected;
	};
};

/* Gets one unit's bytes in one chunk, a trace stream, between `open` and `close`. Trace streams may
 * be open together (the units of a shared sink), so `open` returns the state of the one that it
 * opens. */
struct sink {
	void *self;
	void *(*open)(void *self, const struct unit *unit, const struct chunk *chunk);
	void (*element)(void *trace, const struct element *element);
	void (*close)(void *trace);

	bool wants_cycles, wants_time; /* in each range's cost */
	/* It also gets what runs before the selected times, and ELEMENT_SELECTION at each change.
	 */
	bool follows_unselected;
	struct log_writer
		*branch_log; /* if set, most ranges may come there instead (flow/call_loop.c) */

	/* Optional, for a sink that all threads feed: each uses the one that this returns. */
	struct sink (*for_worker)(void *self);
	void (*begin_job)(void *self, uint64_t number);
	void (*end_job)(void *self);
};

#endif
