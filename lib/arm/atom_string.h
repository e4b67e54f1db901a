/* Joins the atom packets among 64 bytes of trace onto a string of bits. */
#ifndef ARM_ATOM_STRING_H
#define ARM_ATOM_STRING_H

#include "arm/packet.h"
#include "base/bit_planes.h"
#include "base/bytes.h"
#include "base/number.h"
#include "base/simd.h"

enum { ATOMS_AT_ONCE = 56 }; /* what one word holds, from any bit of a byte on */

/* Eight bytes are written at its end. */
struct atom_string {
	uint8_t *bytes;
	size_t count;
	uint64_t last_byte; /* the atoms that do not fill a byte yet */
};

/* By header; all are zero for a packet that is no atom. */
extern struct atoms_of_header {
	uint32_t atoms[256];
	uint8_t counts[256];
	/* From FIRST_ATOM_HEADER on, as in struct packet; but 0 if that takes more than a byte. */
	uint8_t marked[256 - FIRST_ATOM_HEADER];
} atoms_of_header;

/* Up to ATOMS_AT_ONCE. */
static inline void atom_string_add(struct atom_string *string, uint64_t atoms, size_t count)
{
	const uint64_t word = string->last_byte | atoms << string->count % 8;

	memcpy(string->bytes + string->count / 8, &word, sizeof word);
	string->last_byte = word >> ((string->count % 8 + count) & ~(size_t)7);
	string->count += count;
}

/* The masks have a bit for each header. For each of `others`, `before` gets the number of atoms
 * that the string has ahead of it. */
static inline void atom_string_add_packets(struct atom_string *string, const uint8_t *bytes,
					   uint64_t atoms, uint64_t others,
					   uint16_t before[BIT_PLANE_BYTES])
{
	uint64_t joined = 0;
	size_t count = 0;

	for (uint64_t left = atoms | others; left; left &= left - 1) {
		const size_t at = (size_t)__builtin_ctzll(left), header = bytes[at];

		if (UNLIKELY(count + atoms_of_header.counts[header] > ATOMS_AT_ONCE)) {
			atom_string_add(string, joined, count);
			joined = count = 0;
		}
		before[at] = (uint16_t)(string->count + count);
		joined |= (uint64_t)atoms_of_header.atoms[header] << count;
		count += atoms_of_header.counts[header];
	}
	atom_string_add(string, joined, count);
}

#ifdef SIMD_AVX2
#include <immintrin.h>

/* Sixteen bytes of trace in each half of a vector. */
struct joined_atoms {
	__m256i atoms;	/* in the low word, if they fit */
	__m256i counts; /* up to and with each byte */
};

INLINE SIMD_FUNCTION __m256i shuffle_table(const uint8_t table[16], __m256i indices)
{
	return _mm256_shuffle_epi8(
		_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)), indices);
}

/* The `marked` atoms of each header, and NO_ATOMS for other bytes. */
INLINE SIMD_FUNCTION __m256i marked_atoms(__m256i bytes, uint32_t headers)
{
	const __m256i column = bytes & _mm256_set1_epi8(15);
	const __m256i bit_4 = _mm256_slli_epi16(bytes, 3), bit_5 = _mm256_slli_epi16(bytes, 2);
	const __m256i own_bit = _mm256_set1_epi64x((long long)UINT64_C(0x8040201008040201));
	const __m256i own_byte =
		_mm256_setr_epi64x(0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303);
	const uint8_t *table = atoms_of_header.marked;
	const __m256i low = _mm256_blendv_epi8(shuffle_table(table, column),
					       shuffle_table(table + 16, column), bit_4);
	const __m256i high = _mm256_blendv_epi8(shuffle_table(table + 32, column),
						shuffle_table(table + 48, column), bit_4);
	const __m256i flags = _mm256_shuffle_epi8(_mm256_set1_epi32((int)headers), own_byte);

	return _mm256_blendv_epi8(_mm256_set1_epi8(NO_ATOMS), _mm256_blendv_epi8(low, high, bit_5),
				  _mm256_cmpeq_epi8(flags & own_bit, own_bit));
}

/* Joins neighbours, then pairs of those, and so on. The first two shifts are multiplications. */
INLINE SIMD_FUNCTION struct joined_atoms join_atoms(__m256i marked)
{
	static const uint8_t low_marks[16] = {0, 0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3};
	static const uint8_t high_marks[16] = {0, 4, 5, 5, 6, 6, 6, 6, 7, 7, 7, 7, 7, 7, 7, 7};
	static const uint8_t powers_of_2[16] = {1, 2, 4, 8, 16, 32, 64, 128};
	const __m256i nibble = _mm256_set1_epi8(15);
	__m256i counts =
		_mm256_max_epu8(shuffle_table(low_marks, marked & nibble),
				shuffle_table(high_marks, _mm256_srli_epi16(marked, 4) & nibble));
	__m256i powers = shuffle_table(powers_of_2, counts);
	__m256i atoms = _mm256_maddubs_epi16(_mm256_slli_epi16(powers, 8) | _mm256_set1_epi16(1),
					     marked ^ powers);

	powers = _mm256_mullo_epi16(powers & _mm256_set1_epi16(0xff), _mm256_srli_epi16(powers, 8));
	atoms = _mm256_madd_epi16(atoms, _mm256_slli_epi32(powers, 16) | _mm256_set1_epi32(1));
	counts += _mm256_slli_epi64(counts, 8);
	counts += _mm256_slli_epi64(counts, 16);
	counts += _mm256_slli_epi64(counts, 32);
	atoms = (atoms & _mm256_set1_epi64x(UINT32_MAX)) |
		_mm256_sllv_epi64(_mm256_srli_epi64(atoms, 32),
				  _mm256_srli_epi64(counts, 24) & _mm256_set1_epi64x(0xff));
	atoms |= _mm256_sllv_epi64(_mm256_srli_si256(atoms, 8), _mm256_srli_epi64(counts, 56));
	counts += _mm256_shuffle_epi8(
		counts, _mm256_setr_epi64x(-1, 0x0707070707070707, -1, 0x0707070707070707));
	return (struct joined_atoms){atoms, counts};
}

INLINE SIMD_FUNCTION void add_joined(struct atom_string *string, __m128i atoms, __m128i counts,
				     uint16_t before[16])
{
	_mm256_storeu_si256((void *)before,
			    _mm256_add_epi16(_mm256_cvtepu8_epi16(counts),
					     _mm256_set1_epi16((short)string->count)));
	atom_string_add(string, (uint64_t)_mm_cvtsi128_si64(atoms),
			(size_t)_mm_extract_epi8(counts, 15));
}

/* False, with nothing added, unless all the packets are short. */
INLINE SIMD_FUNCTION bool add_short_packets(struct atom_string *string, const uint8_t *bytes,
					    uint64_t atoms, uint16_t before[BIT_PLANE_BYTES])
{
	const __m256i low = marked_atoms(_mm256_loadu_si256((const void *)bytes), (uint32_t)atoms);
	const __m256i high = marked_atoms(_mm256_loadu_si256((const void *)(bytes + 32)),
					  (uint32_t)(atoms >> 32));
	struct joined_atoms halves[2];

	if (_mm256_movemask_epi8(
		    _mm256_cmpeq_epi8(_mm256_min_epu8(low, high), _mm256_setzero_si256())))
		return false;
	halves[0] = join_atoms(low);
	halves[1] = join_atoms(high);
	if (_mm256_movemask_epi8(
		    _mm256_cmpgt_epi8(_mm256_max_epu8(halves[0].counts, halves[1].counts),
				      _mm256_set1_epi8(ATOMS_AT_ONCE))))
		return false;
#pragma GCC unroll 2
	for (size_t i = 0; i < 2; i++) {
		add_joined(string, _mm256_castsi256_si128(halves[i].atoms),
			   _mm256_castsi256_si128(halves[i].counts), before + 32 * i);
		add_joined(string, _mm256_extracti128_si256(halves[i].atoms, 1),
			   _mm256_extracti128_si256(halves[i].counts, 1), before + 32 * i + 16);
	}
	return true;
}

/* Between many timestamps, packets are short. They then need no loop, whose end would be
 * mispredicted. */
INLINE SIMD_FUNCTION void atom_string_add_packets_vector(struct atom_string *string,
							 const uint8_t *bytes, uint64_t atoms,
							 uint64_t others,
							 uint16_t before[BIT_PLANE_BYTES])
{
	if (!add_short_packets(string, bytes, atoms, before))
		atom_string_add_packets(string, bytes, atoms, others, before);
}
#else
#define atom_string_add_packets_vector atom_string_add_packets
#endif

#endif
