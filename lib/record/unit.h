/* The unit record: one trace source and its registers. */
#ifndef RECORD_UNIT_H
#define RECORD_UNIT_H

#include "record/writer.h"

enum { UNIT_LIMIT = 65536, UNIT_NAME_SIZE = 64 };

enum protocol { PROTOCOL_ETMV4, PROTOCOL_ETE, PROTOCOL_ETMV3, PROTOCOL_PTM, PROTOCOL_OTHER };

/* How trace timestamps become the recording's time; they do not if `mult` is 0. */
struct unit_clock {
	uint64_t mult, shift, zero;
	uint64_t cycles, mask; /* a mask of 0: the counter is not short */
};

struct unit {
	uint32_t id; /* below UNIT_LIMIT */
	enum protocol protocol;
	char protocol_name[UNIT_NAME_SIZE]; /* for PROTOCOL_OTHER */
	char name[UNIT_NAME_SIZE];
	int32_t cpu, trace_id, pid; /* -1 if absent */
	uint64_t sink;
	char profile; /* 'A', 'R' or 'M' */
	uint32_t arch_version;
	uint32_t configr, idr0, idr1, idr2, idr8, devarch, authstatus;
	uint32_t etmcr, etmccer, etmidr;
	struct unit_clock clock;
};

/* A unit with every optional field absent. */
struct unit unit_default(uint32_t id, enum protocol protocol);

static inline bool unit_is_etmv4_or_ete(const struct unit *unit)
{
	return unit->protocol == PROTOCOL_ETMV4 || unit->protocol == PROTOCOL_ETE;
}

const char *unit_protocol_name(const struct unit *unit);
uint64_t unit_time(const struct unit_clock *clock, uint64_t ticks);

int unit_read(const struct record *record, struct unit *unit, struct error *error);
void unit_write(struct writer *writer, const struct unit *unit);

#endif
