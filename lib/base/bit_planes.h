/* Turns 64 bytes into eight masks: bit i of planes[k] is bit k of byte i. */
#ifndef BASE_BIT_PLANES_H
#define BASE_BIT_PLANES_H

#include "base/bytes.h"
#include "base/simd.h"

enum { BIT_PLANE_BYTES = 64 };

static inline void bit_planes_scalar(const uint8_t *bytes, uint64_t planes[8])
{
#pragma GCC unroll 8
	for (unsigned k = 0; k < 8; k++) {
		planes[k] = 0;
#pragma GCC unroll 8
		for (unsigned i = 0; i < BIT_PLANE_BYTES; i += 8) {
			uint64_t bits = load_u64(bytes + i) >> k & 0x0101010101010101;

			planes[k] |= bits * 0x0102040810204080 >> 56 << i;
		}
	}
}

#if defined(SIMD_AVX2)
#include <immintrin.h>

static inline SIMD_FUNCTION void bit_planes_vector(const uint8_t *bytes, uint64_t planes[8])
{
	__m256i low = _mm256_loadu_si256((const __m256i *)bytes);
	__m256i high = _mm256_loadu_si256((const __m256i *)bytes + 1);

#pragma GCC unroll 8
	for (int k = 7; k >= 0; k--) {
		planes[k] = (uint32_t)_mm256_movemask_epi8(low) |
			    (uint64_t)_mm256_movemask_epi8(high) << 32;
		low = _mm256_add_epi8(low, low);
		high = _mm256_add_epi8(high, high);
	}
}
#elif defined(SIMD_NEON)
#include <arm_neon.h>

/* Each of the eight words is an 8 by 8 matrix of bits, which three swaps transpose. */
static inline uint8x16_t transpose_words(uint8x16_t bytes)
{
	uint64x2_t words = vreinterpretq_u64_u8(bytes);
	uint64x2_t swapped = (words ^ words >> 7) & 0x00aa00aa00aa00aa;

	words ^= swapped ^ swapped << 7;
	swapped = (words ^ words >> 14) & 0x0000cccc0000cccc;
	words ^= swapped ^ swapped << 14;
	swapped = (words ^ words >> 28) & 0x00000000f0f0f0f0;
	return vreinterpretq_u8_u64(words ^ swapped ^ swapped << 28);
}

static inline void bit_planes_vector(const uint8_t *bytes, uint64_t planes[8])
{
	const uint8x16_t two_planes = {0, 8, 16, 24, 32, 40, 48, 56, 1, 9, 17, 25, 33, 41, 49, 57};
	uint8x16x4_t all;

#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++)
		all.val[i] = transpose_words(vld1q_u8(bytes + 16 * i));
#pragma GCC unroll 4
	for (uint8_t k = 0; k < 8; k += 2)
		vst1q_u64(planes + k, vreinterpretq_u64_u8(vqtbl4q_u8(all, two_planes + k)));
}
#endif

#endif
