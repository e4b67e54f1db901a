/* Parses the commonest packets of A64 trace a batch at a time, into one string of atoms and a list
 * of addresses. Timestamps and cycle counts are passed over, so what is left does not depend on
 * where they fell, nor on how they cut the atoms into packets. */
#ifndef ARM_BATCH_H
#define ARM_BATCH_H

#include "arm/atom_string.h"
#include "arm/packet.h"
#include "base/bit_planes.h"

enum { BATCH_BLOCKS = 32, BATCH_BYTES = BATCH_BLOCKS * BIT_PLANE_BYTES, ATOMS_IN_BYTE_LIMIT = 24 };

/* A batch needs this many bytes for each block, from where the block begins. */
enum { BATCH_MARGIN = BIT_PLANE_BYTES + 8 };

/* Whole packets, in at most 63 bytes. The masks have a bit for each byte. */
struct batch_block {
	uint64_t atoms, addresses, timestamps; /* their headers */
	uint64_t top_bits;
	uint32_t offset;
	uint32_t atoms_before;
};

struct batch {
	const uint8_t *bytes;
	uint32_t size, block_count, atom_count, address_count;
	uint32_t timing_packets;
	bool stopped; /* at a packet of another kind */
	struct batch_block blocks[BATCH_BLOCKS];
	/* These three have an entry for each address packet, and a last one for the batch's end,
	 * whose address is NO_ADDRESS. */
	uint64_t addresses[ADDRESS_HISTORY + BATCH_BYTES + 1]; /* after the parser's history */
	uint16_t atoms_before[BATCH_BYTES + 1], offsets[BATCH_BYTES + 1];
	uint8_t atoms[(BATCH_BYTES + 1) * ATOMS_IN_BYTE_LIMIT / 8 + 16];
};

struct batch_options {
	uint32_t block_limit;
	bool timestamps, cycle_counts; /* or else they stop the batch */
};

/* The string begins with `first_atoms`, which are left over from the byte before. */
void batch_parse(struct batch *batch, const struct parser *parser, struct batch_options options,
		 uint32_t first_atoms, const uint8_t *bytes, size_t size);

/* Up to ATOMS_AT_ONCE, under a 1 that marks their end. */
static inline uint64_t batch_atoms(const struct batch *batch, size_t first, size_t count)
{
	uint64_t end = UINT64_C(1) << count;

	return (load_u64(batch->atoms + first / 8) >> first % 8 & (end - 1)) | end;
}

static inline uint64_t batch_address(const struct batch *batch, size_t index)
{
	return batch->addresses[ADDRESS_HISTORY + index];
}

/* Where parsing goes on after a number of atoms and addresses were used. */
struct batch_rest {
	uint32_t offset;
	uint32_t atoms;	    /* those of the byte before `offset` that were not used */
	bool has_timestamp; /* before `offset` */
};

/* Also brings the parser's addresses and ticks up to that point. */
struct batch_rest batch_finish(const struct batch *batch, struct parser *parser, size_t atoms,
			       size_t addresses);

#endif
