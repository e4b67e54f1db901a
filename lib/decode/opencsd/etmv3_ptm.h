/* The engine for ETMv3 and PTM, and what its two halves share. */
#ifndef DECODE_OPENCSD_ETMV3_PTM_H
#define DECODE_OPENCSD_ETMV3_PTM_H

#include "decode/engine.h"
#include "decode/flow/flow.h"
#include "decode/opencsd/etmv3_ptm_packets.h"
#include "decode/opencsd/tree.h"

/* It takes a struct engine_state, which keeps each decoder for the next chunk. */
extern const struct engine etmv3_ptm_engine;

struct etmv3_ptm {
	struct unit unit; /* that the tree was made for */
	struct opencsd_listener listener;
	dcd_tree_handle_t tree;

	struct trace_stream *trace; /* NULL while it is idle */
	struct flow flow;
	uint64_t position; /* of the packet being followed */
	uint64_t fed;	   /* the position of the bytes being fed */
	uint64_t gathered; /* bytes that ran from the walker's address and are not yet reported */
	bool out_of_sync;  /* a gap was written, and no address has come since */
	bool unsynced, at_end;
	struct packet previous;

	uint32_t held;	 /* ETMv3's last atom, which an exception may cancel, or NO_ATOMS */
	bool informed;	 /* ETMv3 has had an I-sync */
	uint64_t walked; /* bytes of code that OpenCSD read for one PTM packet */
};

void etmv3_ptm_free(struct etmv3_ptm *decoder);

static inline bool etmv3_ptm_has_address(const struct etmv3_ptm *decoder)
{
	return decoder->flow.state == FLOW_AT_ADDRESS;
}

/* Where the gathered instructions end, with bit 0 set for T32. */
static inline uint64_t etmv3_ptm_address(const struct etmv3_ptm *decoder)
{
	const struct walker *walker = &decoder->flow.walker;

	return (walker->address + decoder->gathered) | (walker->isa == ISA_T32);
}

/* Walks to a stop, and runs the instruction there. It may leave the decoder out of sync. */
void etmv3_ptm_run_to(struct etmv3_ptm *decoder, enum stop_kind kind, uint64_t address, bool taken);
/* Reports the gathered instructions, of which none has a part in the flow. */
void etmv3_ptm_run_gathered(struct etmv3_ptm *decoder);
/* These two return true if code that was found earlier may no longer hold. */
bool etmv3_ptm_timestamp(struct etmv3_ptm *decoder, uint64_t ticks);
bool etmv3_ptm_set_context(struct etmv3_ptm *decoder, const struct packet_context *from);
void etmv3_ptm_trace_on(struct etmv3_ptm *decoder, bool after_overflow);
void etmv3_ptm_exception(struct etmv3_ptm *decoder, uint32_t type);

/* ETMv3 has an atom for each instruction, and we follow its packets ourselves: OpenCSD 1.3.3's
 * decoder reads fields that it never set, and sends ranges again. */
void etmv3_take(struct etmv3_ptm *decoder, const struct packet *packet);
void etmv3_settle(struct etmv3_ptm *decoder); /* the trace stops */

/* PTM goes through OpenCSD's whole decoder, and each range is checked against the code. */
struct opencsd_listener ptm_listener(struct etmv3_ptm *decoder);
void ptm_take(struct etmv3_ptm *decoder, const struct packet *packet); /* before OpenCSD does */
void ptm_settle(struct etmv3_ptm *decoder);

#endif
