/* What a decoder engine says happened, in order, and the sinks that listen. */
#ifndef DECODE_ELEMENT_H
#define DECODE_ELEMENT_H

#include "image/image.h"
#include "record/counted.h"
#include "record/gap.h"
#include "record/trace.h"
#include "record/unit.h"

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
	ELEMENT_CYCLES,
	ELEMENT_NOTE, /* events, markers, instrumentation and transactions: no effect on flow */
	ELEMENT_GAP,
};

struct context {
	int32_t pid, tid; /* NO_TASK if unknown */
	uint32_t context_id, vmid;
	uint8_t level; /* exception level */
	bool aarch64, secure;
};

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
	};
};

/* File offsets in one image. */
struct extent {
	uint64_t start, size;
};

/* A64 instructions that ran within an extent, of which the last is a taken branch. */
struct branch_event {
	uint64_t insns;
	struct place from, to;
	enum branch_kind branch;
};

/* For a sink that cares only about calls, indirect branches and leaving some stretch of code, an
 * engine may report branch events in place of ranges and targets. The first two functions give that
 * stretch, around the place that comes next, or an empty one if the sink needs elements. Of the
 * timestamps among these the sink gets the last before each event, and it gets no cycle counts. */
struct fast_path {
	struct extent (*extent)(void *trace, const struct place *place);
	struct extent (*on_branch)(void *trace, const struct branch_event *event);
	/* Instructions that ran since the last event, and led within the extent to `next`. */
	void (*on_instructions)(void *trace, uint64_t insns, const struct place *next);
};

/* Gets one unit's bytes in one chunk, a trace stream, between `open` and `close`. Trace streams may
 * be open together (the units of a shared sink), so `open` returns the state of the one that it
 * opens. */
struct sink {
	void *self;
	void *(*open)(void *self, const struct unit *unit, const struct chunk *chunk);
	void (*element)(void *trace, const struct element *element);
	void (*close)(void *trace);
	const struct fast_path *fast_path; /* or NULL */
};

#endif
