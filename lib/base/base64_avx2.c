/* Base64 with AVX2, by the method of Muła and Lemire: multiplies move the 6-bit fields, and
 * 16-entry shuffles translate whole classes of characters. */
#include "base/base64_vector.h"

#ifdef SIMD_AVX2
#include <immintrin.h>

#define BOTH_LANES(...) _mm256_broadcastsi128_si256(_mm_setr_epi8(__VA_ARGS__))

/* Twelve bytes at the start of each lane become sixteen values of six bits. */
static inline SIMD_FUNCTION __m256i split_fields(__m256i bytes)
{
	const __m256i spread = BOTH_LANES(1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10);
	__m256i words = _mm256_shuffle_epi8(bytes, spread);
	__m256i even = _mm256_and_si256(words, _mm256_set1_epi32(0x0fc0fc00));
	__m256i odd = _mm256_and_si256(words, _mm256_set1_epi32(0x003f03f0));

	return _mm256_or_si256(_mm256_mulhi_epu16(even, _mm256_set1_epi32(0x04000040)),
			       _mm256_mullo_epi16(odd, _mm256_set1_epi32(0x01000010)));
}

static inline SIMD_FUNCTION __m256i to_characters(__m256i values)
{
	enum { UPPER = 'A', LOWER = 'a' - 26, DIGIT = '0' - 52, PLUS = '+' - 62, SLASH = '/' - 63 };
	const __m256i shifts = BOTH_LANES(UPPER, LOWER, DIGIT, DIGIT, DIGIT, DIGIT, DIGIT, DIGIT,
					  DIGIT, DIGIT, DIGIT, DIGIT, PLUS, SLASH, 0, 0);
	__m256i class = _mm256_sub_epi8(_mm256_subs_epu8(values, _mm256_set1_epi8(51)),
					_mm256_cmpgt_epi8(values, _mm256_set1_epi8(25)));

	return _mm256_add_epi8(values, _mm256_shuffle_epi8(shifts, class));
}

SIMD_FUNCTION size_t base64_vector_encode(char *text, const uint8_t *bytes, size_t size)
{
	size_t done = 0;

	/* The second load reads four bytes more than it uses. */
	for (; size - done >= 28; done += 24, text += 32) {
		__m256i block = _mm256_loadu2_m128i((const void *)(bytes + done + 12),
						    (const void *)(bytes + done));

		_mm256_storeu_si256((void *)text, to_characters(split_fields(block)));
	}
	return done;
}

static inline SIMD_FUNCTION __m256i high_nibbles(__m256i characters)
{
	return _mm256_and_si256(_mm256_srli_epi32(characters, 4), _mm256_set1_epi8(0x0f));
}

/* Each row of the ASCII table has a bit, and each column lists the rows in which it is valid.
 * A character above 0x7f finds no rows, because the shuffle yields zero for it. */
static inline SIMD_FUNCTION bool all_in_alphabet(__m256i characters)
{
	enum { SIGN = 1, DIGIT = 2, A_TO_O = 4, P_TO_Z = 8, NONE = 16 };
	enum { LETTER = A_TO_O | P_TO_Z, ANY = DIGIT | LETTER };
	const __m256i rows = BOTH_LANES(NONE, NONE, SIGN, DIGIT, A_TO_O, P_TO_Z, A_TO_O, P_TO_Z,
					NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE);
	const __m256i columns =
		BOTH_LANES(DIGIT | P_TO_Z, ANY, ANY, ANY, ANY, ANY, ANY, ANY, ANY, ANY, LETTER,
			   SIGN | A_TO_O, A_TO_O, A_TO_O, A_TO_O, SIGN | A_TO_O);

	return _mm256_testc_si256(_mm256_shuffle_epi8(columns, characters),
				  _mm256_shuffle_epi8(rows, high_nibbles(characters)));
}

static inline SIMD_FUNCTION __m256i to_values(__m256i characters)
{
	enum {
		UPPER = -'A',
		LOWER = 26 - 'a',
		DIGIT = 52 - '0',
		PLUS = 62 - '+',
		SLASH = 63 - '/'
	};
	const __m256i shifts = BOTH_LANES(0, SLASH, PLUS, DIGIT, UPPER, UPPER, LOWER, LOWER, 0, 0,
					  0, 0, 0, 0, 0, 0);
	/* '/' shares a row with '+', so it is moved to the unused row before. */
	__m256i row = _mm256_add_epi8(high_nibbles(characters),
				      _mm256_cmpeq_epi8(characters, _mm256_set1_epi8('/')));

	return _mm256_add_epi8(characters, _mm256_shuffle_epi8(shifts, row));
}

/* Thirty-two values of six bits become the first twenty-four bytes. */
static inline SIMD_FUNCTION __m256i join_fields(__m256i values)
{
	const __m256i gather = BOTH_LANES(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, -1, -1, -1, -1);
	__m256i pairs = _mm256_maddubs_epi16(values, _mm256_set1_epi16(0x0140));
	__m256i groups = _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x00011000));

	return _mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(groups, gather),
					   _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 7, 7));
}

SIMD_FUNCTION size_t base64_vector_decode(uint8_t *bytes, const char *text, size_t length)
{
	size_t done = 0;

	/* The store writes eight bytes too many, which twelve more characters make room for. */
	for (; length - done >= 32 + 12; done += 32, bytes += 24) {
		__m256i characters = _mm256_loadu_si256((const void *)(text + done));

		if (!all_in_alphabet(characters))
			break;
		_mm256_storeu_si256((void *)bytes, join_fields(to_values(characters)));
	}
	return done;
}

SIMD_FUNCTION size_t base64_vector_span(const char *text, size_t length)
{
	size_t done = 0;

	while (length - done >= 32 &&
	       all_in_alphabet(_mm256_loadu_si256((const void *)(text + done))))
		done += 32;
	return done;
}
#endif
