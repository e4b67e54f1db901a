/* Base64 with NEON, whose interleaving loads part the groups and whose tables hold 64 entries. */
#include "base/base64_vector.h"

#ifdef SIMD_NEON
#include <arm_neon.h>

size_t base64_vector_encode(char *text, const uint8_t *bytes, size_t size)
{
	const uint8x16x4_t alphabet = vld1q_u8_x4((const uint8_t *)base64_alphabet);
	const uint8x16_t six_bits = vdupq_n_u8(63);
	size_t done = 0;

	for (; size - done >= 48; done += 48, text += 64) {
		uint8x16x3_t in = vld3q_u8(bytes + done);
		uint8x16_t second = vsliq_n_u8(vshrq_n_u8(in.val[1], 4), in.val[0], 4);
		uint8x16_t third = vsliq_n_u8(vshrq_n_u8(in.val[2], 6), in.val[1], 2);
		uint8x16x4_t out = {{
			vqtbl4q_u8(alphabet, vshrq_n_u8(in.val[0], 2)),
			vqtbl4q_u8(alphabet, vandq_u8(second, six_bits)),
			vqtbl4q_u8(alphabet, vandq_u8(third, six_bits)),
			vqtbl4q_u8(alphabet, vandq_u8(in.val[2], six_bits)),
		}};

		vst4q_u8((uint8_t *)text, out);
	}
	return done;
}

/* The two halves of ASCII. */
struct value_tables {
	uint8x16x4_t low, high;
};

static inline struct value_tables load_tables(void)
{
	return (struct value_tables){vld1q_u8_x4(base64_values), vld1q_u8_x4(base64_values + 64)};
}

/* A character outside the alphabet gives 0xff. */
static inline uint8x16_t to_values(const struct value_tables *tables, uint8x16_t characters)
{
	uint8x16_t found = vqtbx4q_u8(vqtbl4q_u8(tables->low, characters), tables->high,
				      vsubq_u8(characters, vdupq_n_u8(64)));

	return vsubq_u8(found, vdupq_n_u8(1));
}

size_t base64_vector_decode(uint8_t *bytes, const char *text, size_t length)
{
	const struct value_tables tables = load_tables();
	size_t done = 0;

	for (; length - done >= 64; done += 64, bytes += 48) {
		uint8x16x4_t in = vld4q_u8((const uint8_t *)text + done);
		uint8x16_t first = to_values(&tables, in.val[0]);
		uint8x16_t second = to_values(&tables, in.val[1]);
		uint8x16_t third = to_values(&tables, in.val[2]);
		uint8x16_t fourth = to_values(&tables, in.val[3]);
		uint8x16_t seen = vorrq_u8(vorrq_u8(first, second), vorrq_u8(third, fourth));
		uint8x16x3_t out = {{
			vsliq_n_u8(vshrq_n_u8(second, 4), first, 2),
			vsliq_n_u8(vshrq_n_u8(third, 2), second, 4),
			vsliq_n_u8(fourth, third, 6),
		}};

		if (vmaxvq_u8(seen) >= BASE64_DIGITS)
			break;
		vst3q_u8(bytes, out);
	}
	return done;
}

size_t base64_vector_span(const char *text, size_t length)
{
	const struct value_tables tables = load_tables();
	size_t done = 0;

	for (; length - done >= 32; done += 32) {
		uint8x16x2_t in = vld1q_u8_x2((const uint8_t *)text + done);
		uint8x16_t seen =
			vorrq_u8(to_values(&tables, in.val[0]), to_values(&tables, in.val[1]));

		if (vmaxvq_u8(seen) >= BASE64_DIGITS)
			break;
	}
	return done;
}
#endif
