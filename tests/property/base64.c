/* Base64 against RFC 4648 and a model that moves one bit at a time, on every path. Buffers have
 * their exact sizes, so that a sanitizer sees any stray access. */
#include "base/base64.h"
#include "base/memory.h"
#include "base/simd.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static char model_character(const uint8_t *bytes, size_t size, size_t index)
{
	unsigned value = 0;

	if (index * 6 >= size * 8)
		return '=';
	for (size_t bit = index * 6; bit < index * 6 + 6; bit++)
		value = value * 2 + (bit < size * 8 && bytes[bit / 8] >> (7 - bit % 8) & 1);
	return alphabet[value];
}

/* True if the text is valid; it must then give `expected`, unless that is NULL. */
static bool decodes(const char *text, size_t length, const void *expected, size_t expected_size)
{
	uint8_t *bytes = must_malloc(length / 4 * 3 + 3);
	size_t size;
	bool valid = base64_decode(bytes, &size, text, length);

	assert_int_equal(base64_is_valid(text, length), valid);
	if (valid && expected) {
		assert_int_equal(size, expected_size);
		assert_memory_equal(bytes, expected, size);
	}
	free(bytes);
	return valid;
}

static void padding(void **state)
{
	static const char *const foobar[] = {"",	 "Zg==",     "Zm8=",	"Zm9v",
					     "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
	static const char *const invalid[] = {
		"Z", "Zg", "Zg=", "Z===", "====", "Zg=v", "=m9v", "Zg==Zg=="};

	(void)state;
	for (size_t size = 0; size < COUNT_OF(foobar); size++)
		assert_true(decodes(foobar[size], strlen(foobar[size]), "foobar", size));
	for (size_t i = 0; i < COUNT_OF(invalid); i++)
		assert_false(decodes(invalid[i], strlen(invalid[i]), NULL, 0));
}

static void every_size(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (size_t size = 1; size < 400; size++) {
		size_t length = base64_encoded_size(size);
		uint8_t *bytes = must_malloc(size);
		char *text = must_malloc(length);

		random_fill(&seed, bytes, size);
		assert_int_equal(base64_encode(text, bytes, size), length);
		for (size_t i = 0; i < length; i++)
			assert_int_equal(text[i], model_character(bytes, size, i));
		assert_true(decodes(text, length, bytes, size));
		free(text);
		free(bytes);
	}
}

static void every_character_in_every_place(void **state)
{
	char text[160];

	(void)state;
	for (size_t place = 0; place < sizeof text; place++) {
		for (int character = 0; character < 256; character++) {
			bool digit = character && strchr(alphabet, character);
			bool pad = character == '=';

			memset(text, 'q', sizeof text);
			text[place] = (char)character;
			assert_int_equal(decodes(text, sizeof text, NULL, 0),
					 digit || (pad && place == sizeof text - 1));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(padding),
		cmocka_unit_test(every_size),
		cmocka_unit_test(every_character_in_every_place),
	};
	int failed = 0;

	for (int vector = 0; vector < 2; vector++) {
		simd_allow(vector);
		failed += cmocka_run_group_tests_name(simd_name(), tests, NULL, NULL);
	}
	return failed;
}
