#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char hex_digits[] = "0123456789abcdef";

/* Eight digits, the first lowest. */
static uint64_t hex_word(uint32_t value)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t digits = (value | (uint64_t)value << 16) & UINT64_C(0x0000ffff0000ffff);

	digits = (digits | digits << 8) & UINT64_C(0x00ff00ff00ff00ff);
	digits = __builtin_bswap64((digits | digits << 4) & 15 * ones);
	return digits + '0' * ones + ((digits + 6 * ones) >> 4 & ones) * ('a' - '0' - 10);
}

/* Without a loop over the digits, whose end would be mispredicted. */
char *text_put_hex(char *out, uint64_t value)
{
	const unsigned zeros = (unsigned)__builtin_clzll(value | 1) & ~3U;
	uint64_t word = hex_word((uint32_t)(value << zeros >> 32));

	memcpy(out, &word, sizeof word);
	if (zeros < 32) {
		word = hex_word((uint32_t)(value << zeros));
		memcpy(out + sizeof word, &word, sizeof word);
	}
	return out + 16 - zeros / 4;
}

char *text_put_decimal(char *out, uint64_t value)
{
	char *end = out + 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		end++;
	for (char *at = end; at > out; value /= 10)
		*--at = (char)('0' + value % 10);
	return end;
}

bool text_to_hex(const char *text, size_t length, uint64_t *value)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < length; i++) {
		unsigned c = (unsigned char)text[i];

		if ((c - '0' > 9 && (c | 0x20) - 'a' > 5) || sum >> 60)
			return false;
		sum = sum << 4 | ((c & 15) + 9 * (c >> 6));
	}
	*value = sum;
	return length > 0;
}

bool text_to_decimal(const char *text, size_t length, uint64_t *value)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < length; i++) {
		unsigned digit = (unsigned char)text[i] - (unsigned)'0';

		if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return false;
	}
	*value = sum;
	return length > 0;
}

bool text_to_number(const char *text, uint64_t *value)
{
	if (text[0] == '0' && (text[1] | 0x20) == 'x')
		return text_to_hex(text + 2, strlen(text + 2), value);
	return text_to_decimal(text, strlen(text), value);
}

void text_from_bytes(char *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		*out++ = hex_digits[bytes[i] >> 4];
		*out++ = hex_digits[bytes[i] & 15];
	}
	*out = '\0';
}

size_t text_utf8(const char *text, size_t length, uint32_t *character)
{
	static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
	uint32_t value = (unsigned char)text[0];
	size_t size = (size_t)__builtin_clz(~(value << 24));

	*character = value;
	if (size == 0)
		return 1;
	if (size == 1 || size > 4 || size > length)
		return 0;
	value &= 0x7fU >> size;
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text[i] & 0x3f);
	}
	if (value < least[size] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 0;
	*character = value;
	return size;
}

size_t text_printable(const char *text, size_t length)
{
	uint32_t c;
	size_t size = text_utf8(text, length, &c);
	bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
	bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return control || reorders ? 0 : size;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

int text_index(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; name && i < count; i++)
		if (names[i] && strcmp(name, names[i]) == 0)
			return (int)i;
	return -1;
}

struct size_text text_size(uint64_t bytes)
{
	static const char units[] = "kMGTPE";
	struct size_text out;
	double amount = (double)bytes / 1000;
	size_t unit = 0;

	for (; amount >= 1000; unit++)
		amount /= 1000;
	if (bytes < 1000)
		snprintf(out.text, sizeof out.text, "%" PRIu64 " byte%s", bytes,
			 bytes == 1 ? "" : "s");
	else
		snprintf(out.text, sizeof out.text, "%.1f %cB", amount, units[unit]);
	return out;
}

int text_compare(const char *a, const char *b)
{
	if (a == b)
		return 0;
	return a && b ? strcmp(a, b) : a ? 1 : -1;
}

const char *text_least(const char *a, const char *b)
{
	return !a || (b && text_compare(b, a) < 0) ? b : a;
}
