/* The packets of the Statistical Profiling Extension, gathered into records. A record describes
 * one sampled operation, and depends on no other. */
#ifndef ARM_SPE_H
#define ARM_SPE_H

#include "base/bytes.h"

/* The longest packet: a prefix, a header and eight bytes. */
enum { SPE_PACKET_MAX = 10 };

/* The first five are the indices of address packets, and the next five those of counters. */
enum spe_field {
	SPE_PC,
	SPE_TARGET,
	SPE_DATA_ADDRESS,
	SPE_DATA_PHYSICAL_ADDRESS,
	SPE_PREVIOUS_TARGET,
	SPE_TOTAL_LATENCY,
	SPE_ISSUE_LATENCY,
	SPE_TRANSLATION_LATENCY,
	SPE_RESERVED_COUNTER,
	SPE_ALTERNATE_ISSUE_LATENCY,
	SPE_EVENTS,
	SPE_DATA_SOURCE,
	SPE_CONTEXT_EL1,
	SPE_CONTEXT_EL2,
	SPE_OPERATION, /* the class, times 256, plus the subclass */
	SPE_TIMESTAMP,
	SPE_FIELDS,
};

enum spe_class { SPE_OTHER, SPE_LOAD_OR_STORE, SPE_BRANCH };

struct spe_record {
	uint32_t present;	       /* a bit for each field */
	uint64_t payloads[SPE_FIELDS]; /* only those that are present are set */
};

/* Zeroed, it is between two records. */
struct spe_parser {
	struct spe_record record;
	bool complete; /* `record` has been returned */
	uint64_t unknown_packets;
};

/* Reads up to the end of the next record, and returns it. NULL if the bytes end first: then those
 * of an unfinished packet stay in the cursor, for the caller to give again with more. */
const struct spe_record *spe_parse(struct spe_parser *parser, struct cursor *bytes);

/* Forgets an unfinished record, and tells whether there was one. */
bool spe_parser_reset(struct spe_parser *parser);

static inline bool spe_has(const struct spe_record *record, enum spe_field field)
{
	return record->present >> field & 1;
}

/* 0 if it is absent. */
static inline uint64_t spe_payload(const struct spe_record *record, enum spe_field field)
{
	return spe_has(record, field) ? record->payloads[field] : 0;
}

/* Bits 55:0 of an address packet. A virtual address gets copies of bit 55 above them. */
static inline uint64_t spe_address(const struct spe_record *record, enum spe_field field)
{
	uint64_t high = spe_payload(record, field) << 8;

	return field == SPE_DATA_PHYSICAL_ADDRESS ? high >> 8 : (uint64_t)((int64_t)high >> 8);
}

static inline unsigned spe_exception_level(const struct spe_record *record)
{
	return spe_payload(record, SPE_PC) >> 61 & 3;
}

/* "load", "store", "branch" or "other"; NULL if the record does not say. */
const char *spe_operation_name(const struct spe_record *record);

/* Each in turn of the words that qualify the operation, such as "conditional"; then NULL.
 * `*position` starts at 0. */
const char *spe_next_operation_flag(const struct spe_record *record, size_t *position);

/* The name of a bit of the events packet, which is perf's where it has one; or NULL. */
const char *spe_event_name(unsigned bit);

/* Where a load's data came from, on the core with this MIDR_EL1; NULL if that is not known. */
const char *spe_data_source_name(uint64_t midr, uint64_t source);

#endif
