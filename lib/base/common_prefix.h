/* How far two strings of bytes are equal. */
#ifndef BASE_COMMON_PREFIX_H
#define BASE_COMMON_PREFIX_H

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Stops once `wanted` bytes are equal, or up to seven more, which must be there to read. */
static inline size_t common_prefix(const uint8_t *a, const uint8_t *b, size_t wanted)
{
	size_t length = 0;

#ifdef __SSE2__
	for (; length + 64 <= wanted; length += 64) {
		uint64_t equal = 0;

#pragma GCC unroll 4
		for (size_t i = 0; i < 64; i += 16)
			equal |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(
					 _mm_loadu_si128((const __m128i *)(a + length + i)),
					 _mm_loadu_si128((const __m128i *)(b + length + i))))
				 << i;
		if (~equal)
			return length + (size_t)__builtin_ctzll(~equal);
	}
#endif
	for (; length < wanted; length += 8) {
		const uint64_t differences = load_u64(a + length) ^ load_u64(b + length);

		if (differences)
			return length + (size_t)__builtin_ctzll(differences) / 8;
	}
	return length;
}

#endif
