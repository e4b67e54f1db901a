/* With a timestamp after every other branch, the kind of the next packet cannot be predicted, and a
 * parser that branches on it spends most of its time on mispredictions. This one has no branch for
 * a packet. It classifies 64 bytes at once as if each were a header, with a bit for each in a mask,
 * and then strikes out those that lie in the payload of another.
 *
 * A payload byte may look like a header and strike out a true one, so the step is repeated with the
 * headers that are left until nothing changes. The first byte is a header, and each bit depends
 * only on those below it, so there is one answer; it takes two or three steps. */
#include "arm/batch.h"

#include "arm/plain_address.h"
#include "base/number.h"

/* The bytes that would begin each kind of packet. */
struct headers {
	uint64_t atoms, matches, short_addresses, addresses_32, addresses_64, timestamps;
	uint64_t one_byte, two_bytes;	/* cycle counts */
	uint64_t one_field, two_fields; /* of seven bits a byte, after the header */
};

INLINE struct headers classify(const uint64_t bit[8], const struct parser *parser,
			       struct batch_options options)
{
	uint64_t x9 = bit[7] & ~bit[6] & ~bit[5] & bit[4];
	uint64_t below_20 = ~(bit[7] | bit[6] | bit[5]), x0 = below_20 & ~bit[4];
	uint64_t ends_01 = ~bit[1] & bit[0], x02 = x0 & ~bit[3] & ~bit[2] & bit[1];
	struct headers is = {
		.atoms = bit[7] & bit[6],
		.matches = x9 & ~bit[3] & ~bit[2] & ~(bit[1] & bit[0]),	  /* 90 to 92 */
		.short_addresses = x9 & ~bit[3] & bit[2] & ends_01,	  /* 95 */
		.addresses_32 = x9 & bit[3] & ~bit[2] & bit[1] & ~bit[0], /* 9a */
		.addresses_64 = x9 & bit[3] & bit[2] & ends_01,		  /* 9d */
		.timestamps = options.timestamps ? x02 & ~bit[0] : 0,
	};

	is.one_field = is.timestamps;
	if (options.cycle_counts) {
		uint64_t x0c = x0 & bit[3] & bit[2], x0e = x0c & bit[1] & ~bit[0];
		uint64_t x0f = x0c & bit[1] & bit[0], x03 = options.timestamps ? x02 & bit[0] : 0;
		bool commits = parser->commits_in_cycle_counts;

		is.timestamps |= x03;
		is.one_byte = (below_20 & bit[4]) | (commits ? 0 : x0f);
		is.two_bytes = x0c & ~bit[1];
		is.one_field |= commits ? x0f : x0e;
		is.two_fields = x03 | (commits ? x0e : 0);
	}
	return is;
}

/* From each of `firsts` to the first byte whose top bit is clear: a carry runs through the others.
 */
INLINE uint64_t fields(uint64_t firsts, uint64_t top_bits)
{
	return (top_bits + firsts) ^ top_bits;
}

INLINE uint64_t second_fields(uint64_t headers, uint64_t top_bits)
{
	return fields((fields(headers << 1, top_bits) & ~top_bits) << 1, top_bits);
}

INLINE uint64_t address_payloads(const struct headers *is, uint64_t headers, uint64_t top_bits)
{
	uint64_t first = (headers & is->short_addresses) << 1;
	uint64_t words = (headers & (is->addresses_32 | is->addresses_64)) << 1 |
			 (headers & is->addresses_64) << 5;

	words |= words << 1;
	return first | (first & top_bits) << 1 | words | words << 2;
}

INLINE uint64_t payloads(const struct headers *is, uint64_t headers, uint64_t top_bits,
			 bool cycle_counts)
{
	uint64_t all = address_payloads(is, headers, top_bits) |
		       fields((headers & (is->one_field | is->two_fields)) << 1, top_bits);

	if (cycle_counts)
		all |= (headers & is->two_bytes) << 1 |
		       second_fields(headers & is->two_fields, top_bits);
	return all;
}

/* A bit in each packet that is of another kind, or has a field longer than usual. */
INLINE uint64_t refused(const struct headers *is, uint64_t headers, uint64_t top_bits,
			bool cycle_counts)
{
	uint64_t with_fields = is->one_field | is->two_fields;
	uint64_t known = is->atoms | is->matches | is->short_addresses | is->addresses_32 |
			 is->addresses_64 | is->one_byte | is->two_bytes | with_fields;
	uint64_t two = top_bits & top_bits >> 1, four = two & two >> 2;
	uint64_t all = headers & (~known | (is->timestamps & (four & four >> 4) >> 1));

	if (cycle_counts)
		all |= four & (fields((headers & with_fields & ~is->timestamps) << 1, top_bits) |
			       second_fields(headers & is->two_fields, top_bits));
	return all;
}

/* Sets the block's masks and returns its size, which is 0 if its first packet is refused. */
INLINE uint32_t find_packets(struct batch_block *block, const uint64_t bit[8],
			     const struct parser *parser, struct batch_options options,
			     uint32_t *timing, bool *stopped)
{
	const struct headers is = classify(bit, parser, options);
	const bool cycle_counts = options.cycle_counts;
	uint64_t headers = ~address_payloads(&is, UINT64_MAX, bit[7]), before, stops;
	uint32_t size;

	headers = ~payloads(&is, headers, bit[7], cycle_counts);
	do {
		before = headers;
		headers = ~payloads(&is, before, bit[7], cycle_counts);
	} while (headers != before);
	stops = refused(&is, headers, bit[7], cycle_counts);
	*stopped = stops;
	/* The last header goes too, since its packet may not end in these bytes. */
	size = 63 - (uint32_t)__builtin_clzll(headers & (stops ^ (stops - 1)));
	headers &= (UINT64_C(1) << size) - 1;
	block->atoms = headers & is.atoms;
	block->addresses =
		headers & (is.matches | is.short_addresses | is.addresses_32 | is.addresses_64);
	block->timestamps = headers & is.timestamps;
	*timing += (uint32_t)__builtin_popcountll(headers & ~bit[7]);
	block->top_bits = bit[7];
	return size;
}

/* Returns the end of the list. It writes eight or more, since a loop's end would be mispredicted.
 */
INLINE uint16_t *list_offsets(uint16_t *list, uint64_t mask, uint32_t first)
{
	uint16_t *end = list + __builtin_popcountll(mask);

#pragma GCC unroll 8
	for (int i = 0; i < 8; i++, mask &= mask - 1)
		*list++ = (uint16_t)(first + (uint32_t)__builtin_ctzll(mask | UINT64_C(1) << 63));
	for (; mask; mask &= mask - 1)
		*list++ = (uint16_t)(first + (uint32_t)__builtin_ctzll(mask));
	return end;
}

/* `atoms_before` is by offset. The history is kept in registers: read back from the batch, each
 * address would wait for the last one's store. */
INLINE void take_addresses(struct batch *batch, struct address_history history,
			   const uint16_t *atoms_before)
{
	const uint8_t *bytes = batch->bytes;

	for (size_t i = 0, count = batch->address_count; i < count; i++) {
		const size_t at = batch->offsets[i];

		address_history_push(&history,
				     plain_address_read(plain_address_form(load_u16(bytes + at)),
							bytes + at, &history));
		batch->addresses[ADDRESS_HISTORY + i] = history.newest;
		batch->atoms_before[i] = atoms_before[at];
	}
}

typedef void plane_maker(const uint8_t *bytes, uint64_t planes[8]);
typedef __typeof__(atom_string_add_packets) atom_joiner;

/* Finding a block's packets waits for the last block's size, and its atoms are joined meanwhile. */
INLINE void parse(struct batch *batch, const struct parser *parser, struct batch_options options,
		  uint32_t first_atoms, size_t size, plane_maker *make_planes, atom_joiner *join)
{
	uint16_t atoms_before[BATCH_BYTES], *offsets_end = batch->offsets;
	struct atom_string string = {.bytes = batch->atoms};
	const uint8_t *bytes = batch->bytes;
	uint32_t count = 0, offset = 0, timing = 0;
	bool stopped = false;

	atom_string_add(&string, first_atoms - (1U << atoms_count(first_atoms)),
			atoms_count(first_atoms));
	for (; !stopped && count < options.block_limit && size - offset >= BATCH_MARGIN; count++) {
		struct batch_block *block = &batch->blocks[count];
		const uint32_t first = offset;
		uint64_t planes[8];

		make_planes(bytes + first, planes);
		block->offset = first;
		block->atoms_before = (uint32_t)string.count;
		offset += find_packets(block, planes, parser, options, &timing, &stopped);
		join(&string, bytes + first, block->atoms, block->addresses, atoms_before + first);
		offsets_end = list_offsets(offsets_end, block->addresses, first);
	}
	batch->size = offset;
	batch->block_count = count;
	batch->atom_count = (uint32_t)string.count;
	batch->address_count = (uint32_t)(offsets_end - batch->offsets);
	batch->timing_packets = timing;
	batch->stopped = stopped;
	take_addresses(batch, address_history_of(parser), atoms_before);
	batch->addresses[ADDRESS_HISTORY + batch->address_count] = NO_ADDRESS;
	batch->atoms_before[batch->address_count] = (uint16_t)string.count;
	*offsets_end = (uint16_t)offset;
}

#ifdef SIMD_FUNCTION
static SIMD_FUNCTION void parse_with_vectors(struct batch *batch, const struct parser *parser,
					     struct batch_options options, uint32_t first_atoms,
					     size_t size)
{
	if (options.cycle_counts)
		parse(batch, parser, options, first_atoms, size, bit_planes_vector,
		      atom_string_add_packets_vector);
	else /* the same, compiled without them */
		parse(batch, parser,
		      (struct batch_options){options.block_limit, options.timestamps, false},
		      first_atoms, size, bit_planes_vector, atom_string_add_packets_vector);
}
#endif

void batch_parse(struct batch *batch, const struct parser *parser, struct batch_options options,
		 uint32_t first_atoms, const uint8_t *bytes, size_t size)
{
	batch->bytes = bytes;
	for (size_t i = 0; i < ADDRESS_HISTORY; i++)
		batch->addresses[ADDRESS_HISTORY - 1 - i] = parser->history[i];
#ifdef SIMD_FUNCTION
	if (simd_enabled()) {
		parse_with_vectors(batch, parser, options, first_atoms, size);
		return;
	}
#endif
	parse(batch, parser, options, first_atoms, size, bit_planes_scalar,
	      atom_string_add_packets);
}

/* Just after the packet that holds an atom. */
static struct batch_rest rest_from_atom(const struct batch *batch, size_t atom)
{
	const struct batch_block *block = batch->blocks + batch->block_count - 1;
	uint32_t offset = 0, end;

	while (block > batch->blocks && block->atoms_before > atom)
		block--;
	end = block->atoms_before;
	for (uint64_t left = block->atoms; end <= atom; left &= left - 1) {
		offset = block->offset + (uint32_t)__builtin_ctzll(left);
		end += atoms_of_header.counts[batch->bytes[offset++]];
	}
	return (struct batch_rest){offset, (uint32_t)batch_atoms(batch, atom, end - atom), false};
}

/* Each seven bits of the time come from the last timestamp that was long enough to have them. */
static bool take_timestamps(const struct batch *batch, uint32_t size, uint64_t *ticks)
{
	unsigned found = 0;

	for (uint32_t i = batch->block_count; i--;) {
		const struct batch_block *block = &batch->blocks[i];
		uint64_t before_end = (UINT64_C(1) << min_u64(size - block->offset, 63)) - 1;
		uint64_t bytes = size > block->offset ? (block->timestamps & before_end) << 1 : 0;

		for (unsigned shift = 0; bytes;
		     shift += 7, bytes = (bytes & block->top_bits) << 1) {
			uint64_t byte = batch->bytes[block->offset + 63 - __builtin_clzll(bytes)];

			if (shift < found)
				continue;
			*ticks = (*ticks & ~(UINT64_C(0x7f) << shift)) | (byte & 0x7f) << shift;
			found = shift + 7;
		}
	}
	return found;
}

struct batch_rest batch_finish(const struct batch *batch, struct parser *parser, size_t atoms,
			       size_t addresses)
{
	struct batch_rest rest = {batch->offsets[addresses], NO_ATOMS, false};

	if (atoms < batch->atoms_before[addresses])
		rest = rest_from_atom(batch, atoms);
	for (size_t i = 0; i < ADDRESS_HISTORY; i++)
		parser->history[i] = batch->addresses[ADDRESS_HISTORY - 1 + addresses - i];
	rest.has_timestamp = take_timestamps(batch, rest.offset, &parser->ticks);
	return rest;
}
