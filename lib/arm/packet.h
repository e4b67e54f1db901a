/* Parses ETMv4 and ETE instruction trace into packets. */
#ifndef ARM_PACKET_H
#define ARM_PACKET_H

#include "record/unit.h"

enum packet_kind {
	PACKET_ATOMS,
	PACKET_ADDRESS,
	PACKET_CONTEXT,
	PACKET_EXCEPTION, /* its address is the next packet, unless `ends_here` */
	PACKET_EXCEPTION_RETURN,
	PACKET_FUNCTION_RETURN,
	PACKET_SOURCE_ADDRESS,
	PACKET_Q,
	PACKET_SYNC,
	PACKET_TRACE_INFO,
	PACKET_TRACE_ON,
	PACKET_TIMESTAMP,
	PACKET_TIMESTAMP_MARKER,
	PACKET_CYCLE_COUNT,
	PACKET_COMMIT,
	PACKET_CANCEL,
	PACKET_MISPREDICT,
	PACKET_DISCARD,
	PACKET_OVERFLOW,
	PACKET_TRANSACTION_START,
	PACKET_TRANSACTION_COMMIT,
	PACKET_TRANSACTION_FAIL,
	PACKET_INSTRUMENTATION,
	PACKET_EVENT,
	PACKET_IGNORE,
	PACKET_BAD,
	/* The rest are bytes, not packets. */
	PACKET_UNSYNCED,
	PACKET_PADDING,
	PACKET_INCOMPLETE,
};

/* Atoms as bits, oldest lowest and 1 for E, under a 1 that marks their end. */
enum { NO_ATOMS = 1, FIRST_ATOM_HEADER = 0xc0 };
extern const uint32_t packet_atoms[256 - FIRST_ATOM_HEADER];

static inline unsigned atoms_count(uint32_t atoms)
{
	return 31 - (unsigned)__builtin_clz(atoms);
}

struct packet_context {
	uint32_t context_id, vmid;
	uint8_t level;
	bool aarch64, secure, has_context_id, has_vmid;
};

struct packet {
	enum packet_kind kind;
	uint32_t atoms;
	uint64_t position;
	uint64_t address; /* bit 0 is set for T32 */
	/* Ticks of a timestamp, instructions of a Q, uncommitted elements of a Trace Info, the type
	 * of an exception, or the payload of an event or instrumentation. */
	uint64_t value;
	uint32_t commit, cancel, cycles;
	bool has_address, has_context, has_value, has_cycles;
	bool mispredict;
	bool ends_here;	    /* an exception without an address */
	bool shares_target; /* an exception whose address is also the last branch's target */
	struct packet_context context;
};

enum { ADDRESS_HISTORY = 3 };

struct parser {
	const char *refusal; /* why the unit's trace cannot be followed, or NULL */
	bool ete, m_profile, commits_in_cycle_counts, has_q, wfx_is_p0;
	uint8_t version; /* 0x43 is 4.3 */
	uint8_t context_id_size, vmid_size;
	uint32_t speculation_depth;

	bool synced, aarch64;
	uint32_t cycle_threshold;
	uint64_t history[ADDRESS_HISTORY];
	uint64_t ticks;
};

struct parser parser_for(const struct unit *unit);

static inline bool header_is_q(uint8_t header)
{
	return header >> 4 == 0xa;
}

/* The size of the packet at `bytes`, or 0 if more bytes are needed, which `last` rules out.
 * The caller sets `position`. */
size_t parser_next(struct parser *parser, const uint8_t *bytes, size_t size, bool last,
		   struct packet *packet);

/* The first A-sync, or NULL. */
const uint8_t *packet_find_sync(const uint8_t *bytes, size_t size);

const char *packet_name(enum packet_kind kind);

#endif
