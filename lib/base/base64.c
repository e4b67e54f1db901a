#include "base/base64.h"

#include "base/base64_vector.h"

const char base64_alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

const uint8_t base64_values[256] = {
	['A'] = 1,  ['B'] = 2,	['C'] = 3,  ['D'] = 4,	['E'] = 5,  ['F'] = 6,	['G'] = 7,
	['H'] = 8,  ['I'] = 9,	['J'] = 10, ['K'] = 11, ['L'] = 12, ['M'] = 13, ['N'] = 14,
	['O'] = 15, ['P'] = 16, ['Q'] = 17, ['R'] = 18, ['S'] = 19, ['T'] = 20, ['U'] = 21,
	['V'] = 22, ['W'] = 23, ['X'] = 24, ['Y'] = 25, ['Z'] = 26, ['a'] = 27, ['b'] = 28,
	['c'] = 29, ['d'] = 30, ['e'] = 31, ['f'] = 32, ['g'] = 33, ['h'] = 34, ['i'] = 35,
	['j'] = 36, ['k'] = 37, ['l'] = 38, ['m'] = 39, ['n'] = 40, ['o'] = 41, ['p'] = 42,
	['q'] = 43, ['r'] = 44, ['s'] = 45, ['t'] = 46, ['u'] = 47, ['v'] = 48, ['w'] = 49,
	['x'] = 50, ['y'] = 51, ['z'] = 52, ['0'] = 53, ['1'] = 54, ['2'] = 55, ['3'] = 56,
	['4'] = 57, ['5'] = 58, ['6'] = 59, ['7'] = 60, ['8'] = 61, ['9'] = 62, ['+'] = 63,
	['/'] = 64,
};

size_t base64_encoded_size(size_t size)
{
	return (size + 2) / 3 * 4;
}

static inline void encode_group(char *text, const uint8_t *bytes, size_t size)
{
	uint32_t bits = 0;

	for (size_t i = 0; i < 3; i++)
		bits = bits << 8 | (i < size ? bytes[i] : 0);
	for (size_t i = 0; i < 4; i++)
		text[i] = (char)(i <= size ? base64_alphabet[bits >> (18 - 6 * i) & 63] : '=');
}

size_t base64_encode(char *text, const uint8_t *bytes, size_t size)
{
	size_t done = 0;

#ifdef SIMD_FUNCTION
	if (simd_enabled())
		done = base64_vector_encode(text, bytes, size);
#endif
	for (text += done / 3 * 4; size - done >= 3; done += 3, text += 4)
		encode_group(text, bytes + done, 3);
	if (done < size)
		encode_group(text, bytes + done, size - done);
	return base64_encoded_size(size);
}

/* Always writes three bytes; those that `digits` characters do not fill mean nothing. */
static inline bool decode_group(uint8_t *bytes, const char *text, size_t digits)
{
	uint32_t bits = 0;
	uint32_t seen = 0;

	for (size_t i = 0; i < 4; i++) {
		uint32_t value = i < digits ? base64_values[(uint8_t)text[i]] - 1U : 0;

		bits = bits << 6 | value;
		seen |= value;
	}
	for (size_t i = 0; i < 3; i++)
		bytes[i] = (uint8_t)(bits >> (16 - 8 * i));
	return seen < BASE64_DIGITS;
}

bool base64_decode(uint8_t *bytes, size_t *size, const char *text, size_t length)
{
	size_t done = 0;
	size_t padding = 0;

	*size = 0;
	if (length == 0 || length % 4)
		return length == 0;
	while (padding < 2 && text[length - 1 - padding] == '=')
		padding++;
#ifdef SIMD_FUNCTION
	if (simd_enabled())
		done = base64_vector_decode(bytes, text, length - 4);
#endif
	for (bytes += done / 4 * 3; done < length - 4; done += 4, bytes += 3)
		if (!decode_group(bytes, text + done, 4))
			return false;
	if (!decode_group(bytes, text + done, 4 - padding))
		return false;
	*size = length / 4 * 3 - padding;
	return true;
}

bool base64_is_valid(const char *text, size_t length)
{
	size_t done = 0;
	uint8_t last[6];
	size_t size;

	if (length == 0 || length % 4)
		return length == 0;
#ifdef SIMD_FUNCTION
	if (simd_enabled())
		done = base64_vector_span(text, length - 4);
#endif
	while (done < length - 4 && base64_values[(uint8_t)text[done]])
		done++;
	return done == length - 4 && base64_decode(last, &size, text + done, 4);
}
