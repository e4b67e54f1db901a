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

/* In registers: read back from the batch, each address would wait for the last one's store. */
struct address_reader {
	struct address_history history;
	size_t addresses, atom_packets; /* so far */
};

INLINE void take_addresses(struct batch *batch, const struct batch_block *block,
			   struct address_reader *reader)
{
	const uint8_t *bytes = batch->bytes;
	const uint64_t atoms = block->atoms, offset = block->offset;

	for (uint64_t left = block->addresses; left; left &= left - 1) {
		const size_t at = offset + (size_t)__builtin_ctzll(left),
			     index = reader->addresses++;
		const uint64_t address = plain_address_read(
			plain_address_form(load_u16(bytes + at)), bytes + at, &reader->history);

		address_history_push(&reader->history, address);
		batch->addresses[ADDRESS_HISTORY + index] = address;
		batch->offsets[index] = (uint16_t)at;
		batch->atoms_before[index] =
			(uint16_t)(reader->atom_packets +
				   (size_t)__builtin_popcountll(atoms & (left - 1)));
	}
	reader->atom_packets += (size_t)__builtin_popcountll(atoms);
}

static struct {
	uint64_t atoms[256], counts[256];
} of_header;

static __attribute__((constructor)) void fill_of_header(void)
{
	for (size_t i = FIRST_ATOM_HEADER; i < COUNT_OF(of_header.atoms); i++) {
		of_header.counts[i] = atoms_count(packet_atoms[i - FIRST_ATOM_HEADER]);
		of_header.atoms[i] =
			packet_atoms[i - FIRST_ATOM_HEADER] - (1U << of_header.counts[i]);
	}
}

/* The end of the string, which is not stored yet. */
struct atom_writer {
	uint8_t *at;
	uint64_t atoms, count;
};

INLINE void store_atoms(struct atom_writer *writer)
{
	memcpy(writer->at, &writer->atoms, sizeof writer->atoms);
	writer->at += writer->count / 8;
	writer->atoms >>= writer->count & ~UINT64_C(7);
	writer->count %= 8;
}

/* Makes the string, and counts in atoms from here on. */
INLINE void join_atoms(struct batch *batch, uint32_t first_atoms)
{
	uint16_t totals[BATCH_BYTES + 1], *total = totals; /* after each atom packet */
	uint64_t all = atoms_count(first_atoms);
	struct atom_writer writer = {batch->atoms, first_atoms - (1U << all), all};

	*total = (uint16_t)all;
	for (struct batch_block *block = batch->blocks; block < batch->blocks + batch->block_count;
	     block++) {
		const uint8_t *bytes = batch->bytes + block->offset;

		store_atoms(&writer);
		block->atoms_before = *total;
		all = *total - writer.count;
		for (uint64_t left = block->atoms; left; left &= left - 1) {
			size_t header = bytes[__builtin_ctzll(left)];

			if (UNLIKELY(writer.count + of_header.counts[header] > 63)) {
				all += writer.count & ~UINT64_C(7);
				store_atoms(&writer);
			}
			writer.atoms |= of_header.atoms[header] << writer.count;
			writer.count += of_header.counts[header];
			*++total = (uint16_t)(all + writer.count);
		}
	}
	store_atoms(&writer);
	for (size_t i = 0; i <= batch->address_count; i++)
		batch->atoms_before[i] = totals[batch->atoms_before[i]];
}

typedef void plane_maker(const uint8_t *bytes, uint64_t planes[8]);

INLINE void parse(struct batch *batch, const struct parser *parser, struct batch_options options,
		  uint32_t first_atoms, size_t size, plane_maker *make_planes)
{
	uint32_t count = 0, offset = 0;
	struct address_reader reader = {.history = address_history_of(parser)};
	uint32_t timing = 0;
	bool stopped = false;

	while (!stopped && count < options.block_limit && size - offset >= BATCH_MARGIN) {
		uint64_t planes[8];

		make_planes(batch->bytes + offset, planes);
		batch->blocks[count].offset = offset;
		offset += find_packets(&batch->blocks[count++], planes, parser, options, &timing,
				       &stopped);
	}
	for (uint32_t i = 0; i < count; i++)
		take_addresses(batch, &batch->blocks[i], &reader);
	const size_t addresses = reader.addresses, packets = reader.atom_packets;
	batch->size = offset;
	batch->block_count = count;
	batch->stopped = stopped;
	batch->address_count = (uint32_t)addresses;
	batch->addresses[ADDRESS_HISTORY + addresses] = NO_ADDRESS;
	batch->atoms_before[addresses] = (uint16_t)packets;
	join_atoms(batch, first_atoms);
	batch->timing_packets = timing;
	batch->offsets[addresses] = (uint16_t)batch->size;
	batch->atom_count = batch->atoms_before[addresses];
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
		end += (uint32_t)of_header.counts[batch->bytes[offset++]];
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
