/* With a timestamp after every other branch, the kind of the next packet cannot be predicted, and a
 * parser that branches on it spends most of its time on mispredictions. This one has no branch for
 * a packet. It classifies 64 bytes at once as if each were a header, with a bit for each in a mask,
 * and then strikes out those that lie in the payload of another.
 *
 * A payload byte may look like a header and strike out a true one, so the step is repeated with the
 * headers that are left until nothing changes. The first byte is a header, and each bit depends
 * only on those below it, so there is one answer; it takes two or three steps. */
#include "arm/batch.h"

#include "base/number.h"

#define INLINE static inline __attribute__((always_inline))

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

INLINE uint64_t payloads(const struct headers *is, uint64_t headers, uint64_t top_bits,
			 bool cycle_counts)
{
	uint64_t first = (headers & is->short_addresses) << 1;
	uint64_t words = (headers & (is->addresses_32 | is->addresses_64)) << 1 |
			 (headers & is->addresses_64) << 5;
	uint64_t all = first | (first & top_bits) << 1 |
		       fields((headers & (is->one_field | is->two_fields)) << 1, top_bits);

	if (cycle_counts)
		all |= (headers & is->two_bytes) << 1 |
		       second_fields(headers & is->two_fields, top_bits);
	words |= words << 1;
	return all | words | words << 2;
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
			     bool *stopped)
{
	const struct headers is = classify(bit, parser, options);
	const bool cycle_counts = options.cycle_counts;
	uint64_t headers = ~payloads(&is, UINT64_MAX, bit[7], cycle_counts), before, stops;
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
	block->timing = headers & ~bit[7];
	block->top_bits = bit[7];
	return size;
}

/* Atoms at the top of a word, the newest highest. */
struct atom_window {
	uint64_t bits, count;
};

INLINE struct atom_window window_of(uint32_t atoms)
{
	unsigned count = atoms_count(atoms);

	return (struct atom_window){(uint64_t)atoms << 1 << (63 - count), count};
}

static struct atom_window atoms_of_header[256];

static __attribute__((constructor)) void fill_atoms_of_header(void)
{
	for (size_t i = FIRST_ATOM_HEADER; i < COUNT_OF(atoms_of_header); i++)
		atoms_of_header[i] = window_of(packet_atoms[i - FIRST_ATOM_HEADER]);
}

/* The window is stored each time, so that its top byte is the string's unfinished one. */
INLINE void put_atoms(struct batch *batch, struct atom_window *writer, struct atom_window more)
{
	uint64_t aligned;

	writer->bits = writer->bits >> more.count | more.bits;
	writer->count += more.count;
	aligned = writer->bits >> (8 - writer->count % 8);
	memcpy(batch->atoms + 1 + writer->count / 8, &aligned, sizeof aligned);
}

/* How an address packet's payload replaces bits of an earlier address. */
struct address_form {
	uint64_t shifted, in_place; /* payload bits above the first byte */
	uint64_t kept;
	int64_t earlier; /* -1 is the newest */
};

#define MATCH(index) {0, 0, UINT64_MAX, -1 - (index)}
#define LONG(mask) {0x7f00, (mask) & ~UINT64_C(0xffff), ~(uint64_t)(mask), -1}

/* By the header's low four bits, and the top bit of the next byte. */
static const struct address_form address_forms[16][2] = {
	{MATCH(0), MATCH(0)},
	{MATCH(1), MATCH(1)},
	{MATCH(2), MATCH(2)},
	[0x5] = {{0, 0, ~UINT64_C(0x1ff), -1}, {0xff00, 0, ~UINT64_C(0x1ffff), -1}},
	[0xa] = {LONG(UINT32_MAX), LONG(UINT32_MAX)},
	[0xd] = {LONG(UINT64_MAX), LONG(UINT64_MAX)},
};

INLINE void put_address(uint64_t *address, const uint8_t *packet)
{
	uint64_t payload = load_u64(packet + 1);
	const struct address_form *form = &address_forms[*packet & 0xf][payload >> 7 & 1];

	*address = (address[form->earlier] & form->kept) | ((payload & 0x7f) << 2 & ~form->kept) |
		   (payload & form->shifted) << 1 | (payload & form->in_place);
}

INLINE void take_block(struct batch *batch, struct batch_block *block, struct atom_window *writer)
{
	const uint8_t *bytes = batch->bytes + block->offset;
	uint16_t counts[BIT_PLANE_BYTES], *count = counts; /* after each of the atom packets */
	uint64_t atoms = block->atoms;
	size_t index = batch->address_count;

	block->atoms_before = *count = (uint16_t)writer->count;
	block->addresses_before = (uint32_t)index;
	for (uint64_t left = atoms; left; left &= left - 1) {
		put_atoms(batch, writer, atoms_of_header[bytes[__builtin_ctzll(left)]]);
		*++count = (uint16_t)writer->count;
	}
	for (uint64_t left = block->addresses; left; left &= left - 1, index++) {
		put_address(batch->addresses + ADDRESS_HISTORY + index,
			    bytes + __builtin_ctzll(left));
		batch->atoms_before[index] =
			counts[__builtin_popcountll(atoms & (left ^ (left - 1)))];
	}
	batch->address_count = (uint32_t)index;
	batch->timing_packets += (uint32_t)__builtin_popcountll(block->timing);
}

typedef void plane_maker(const uint8_t *bytes, uint64_t planes[8]);

INLINE void parse(struct batch *batch, const struct parser *parser, struct batch_options options,
		  uint32_t first_atoms, size_t size, plane_maker *make_planes)
{
	struct atom_window writer = {0};
	uint32_t count = 0, offset = 0;
	bool stopped = false;

	while (!stopped && count < options.block_limit && size - offset >= BATCH_MARGIN) {
		uint64_t planes[8];

		make_planes(batch->bytes + offset, planes);
		batch->blocks[count].offset = offset;
		offset += find_packets(&batch->blocks[count++], planes, parser, options, &stopped);
	}
	put_atoms(batch, &writer, window_of(first_atoms));
	for (uint32_t i = 0; i < count; i++)
		take_block(batch, &batch->blocks[i], &writer);
	batch->size = offset;
	batch->block_count = count;
	batch->stopped = stopped;
	batch->atom_count = batch->atoms_before[batch->address_count] = (uint16_t)writer.count;
}

#ifdef SIMD_FUNCTION
static SIMD_FUNCTION void parse_with_vectors(struct batch *batch, const struct parser *parser,
					     struct batch_options options, uint32_t first_atoms,
					     size_t size)
{
	if (options.cycle_counts)
		parse(batch, parser, options, first_atoms, size, bit_planes_vector);
	else /* the same, compiled without them */
		parse(batch, parser,
		      (struct batch_options){options.block_limit, options.timestamps, false},
		      first_atoms, size, bit_planes_vector);
}
#endif

void batch_parse(struct batch *batch, const struct parser *parser, struct batch_options options,
		 uint32_t first_atoms, const uint8_t *bytes, size_t size)
{
	batch->bytes = bytes;
	batch->address_count = batch->timing_packets = 0;
	for (size_t i = 0; i < ADDRESS_HISTORY; i++)
		batch->addresses[ADDRESS_HISTORY - 1 - i] = parser->history[i];
#ifdef SIMD_FUNCTION
	if (simd_enabled()) {
		parse_with_vectors(batch, parser, options, first_atoms, size);
		return;
	}
#endif
	parse(batch, parser, options, first_atoms, size, bit_planes_scalar);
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
		end += (uint32_t)atoms_of_header[batch->bytes[offset++]].count;
	}
	return (struct batch_rest){offset, (uint32_t)batch_atoms(batch, atom, end - atom), false};
}

static uint32_t offset_of_address(const struct batch *batch, size_t index)
{
	const struct batch_block *block = batch->blocks + batch->block_count - 1;
	uint64_t left;

	while (block->addresses_before > index)
		block--;
	left = block->addresses;
	for (uint32_t i = block->addresses_before; i < index; i++)
		left &= left - 1;
	return block->offset + (uint32_t)__builtin_ctzll(left);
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
	struct batch_rest rest = {batch->size, NO_ATOMS, false};

	if (atoms < batch->atoms_before[addresses])
		rest = rest_from_atom(batch, atoms);
	else if (addresses < batch->address_count)
		rest.offset = offset_of_address(batch, addresses);
	for (size_t i = 0; i < ADDRESS_HISTORY; i++)
		parser->history[i] = batch->addresses[ADDRESS_HISTORY - 1 + addresses - i];
	rest.has_timestamp = take_timestamps(batch, rest.offset, &parser->ticks);
	return rest;
}
