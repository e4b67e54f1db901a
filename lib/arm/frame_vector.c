/* frame_unpack() with AVX2 or NEON. A frame is one 128-bit vector, so every run of bytes between
 * two ids costs one shuffle and one store, however short it is. */
#include "arm/frame.h"

#include "base/number.h"

#ifdef SIMD_FUNCTION
/* What differs between the two instruction sets. */
typedef uint8_t vector __attribute__((vector_size(FRAME_SIZE)));

#ifdef SIMD_AVX2
#include <immintrin.h>

enum { MASK_BITS_PER_BYTE = 1 };

INLINE SIMD_FUNCTION vector shuffle(vector bytes, vector indices)
{
	return (vector)_mm_shuffle_epi8((__m128i)bytes, (__m128i)indices);
}

/* Bit MASK_BITS_PER_BYTE * i is set if byte i, which is 0 or 0xff, is. */
INLINE SIMD_FUNCTION uint64_t to_mask(vector bytes)
{
	return (uint32_t)_mm_movemask_epi8((__m128i)bytes);
}
#else
#include <arm_neon.h>

enum { MASK_BITS_PER_BYTE = 4 };

INLINE SIMD_FUNCTION vector shuffle(vector bytes, vector indices)
{
	return vqtbl1q_u8(bytes, indices);
}

INLINE SIMD_FUNCTION uint64_t to_mask(vector bytes)
{
	uint8x8_t nibbles = vshrn_n_u16(vreinterpretq_u16_u8(bytes), 4);

	return vget_lane_u64(vreinterpret_u64_u8(nibbles), 0) & 0x1111111111111111;
}
#endif

static const vector positions = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static const vector even_low_bits = {1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0};

/* 0xff at each even byte whose flag is set. */
INLINE SIMD_FUNCTION vector spread_flags(vector frame)
{
	const vector bits = {1, 0, 2, 0, 4, 0, 8, 0, 16, 0, 32, 0, 64, 0, 128, 0};

	return (vector)((shuffle(frame, (vector){0} + FRAME_FLAGS) & bits) != 0);
}

INLINE SIMD_FUNCTION void store_from(uint8_t *to, vector bytes, size_t first)
{
	vector moved = shuffle(bytes, positions + (uint8_t)first);

	memcpy(to, &moved, sizeof moved);
}

/* Sends the runs of a frame that holds ids to their outputs, and returns the last one's end. */
INLINE SIMD_FUNCTION uint8_t *scatter(struct frame_outputs *outputs, uint8_t *next,
				      const uint8_t *frame, vector data, vector ids, vector flags)
{
	/* A delayed id changes places with the byte after it, and then every id acts at once. */
	vector delayed = ids & flags & (vector)(positions < FRAME_FLAGS - 1);
	vector order = positions ^ (shuffle(delayed, positions & 0xfe) & 1);
	size_t first = 0;

	data = shuffle(data, order);
	for (uint64_t left = to_mask(shuffle(ids, order)); left; left &= left - 1) {
		size_t at = (size_t)__builtin_ctzll(left) / MASK_BITS_PER_BYTE;

		store_from(next, data, first);
		outputs->next[outputs->id] = next + (at - first);
		outputs->id = frame[at & ~(size_t)1] >> 1;
		next = outputs->next[outputs->id];
		first = at + 1;
	}
	store_from(next, data, first);
	return next + (FRAME_FLAGS - first);
}

SIMD_FUNCTION size_t frame_unpack_vector(struct frame_outputs *outputs, const uint8_t *frames,
					 size_t count)
{
	uint8_t *next = outputs->next[outputs->id];
	size_t done = 0;

	for (; done < count; done++, frames += FRAME_SIZE) {
		vector frame;

		memcpy(&frame, frames, sizeof frame);

		vector flags = spread_flags(frame);
		vector ids = (vector)((frame & even_low_bits) == 1);
		vector data = frame | (flags & 1);

		if (__builtin_expect(!to_mask(ids), 1)) {
			memcpy(next, &data, sizeof data);
			next += FRAME_FLAGS;
		} else if (frame_is_barrier(frames)) {
			break;
		} else {
			next = scatter(outputs, next, frames, data, ids, flags);
		}
	}
	outputs->next[outputs->id] = next;
	return done;
}
#endif
