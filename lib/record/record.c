#include "record/record.h"

#include "base/base64.h"
#include "base/number.h"
#include "base/text.h"
#include "record/spelling.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { QUOTED_LIMIT = 48, BUILD_ID_DIGIT_LIMIT = 512 };

int record_fail(const struct record *record, struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->message, sizeof error->message, format, args);
	va_end(args);
	return error_prefix(error, "%s: line %" PRIu64, record->source->name, record->source->line);
}

int record_check(const struct record *record, struct error *error)
{
	if (!record->source->failed)
		return 0;
	*error = record->source->failure;
	return -1;
}

static void reject(const struct record *record, const char *key, const struct value *value,
		   const char *expected)
{
	struct record_source *source = record->source;
	const char *quote = value && value->kind <= VALUE_STRING ? "\"" : "";

	if (source->failed)
		return;
	source->failed = true;
	if (!value)
		record_fail(record, &source->failure, "field \"%s\" is missing: expected %s", key,
			    expected);
	else
		record_fail(record, &source->failure, "field \"%s\": expected %s, not %s%.*s%s%s",
			    key, expected, quote, (int)min_u64(value->length, QUOTED_LIMIT),
			    value->text, value->length > QUOTED_LIMIT ? "..." : "", quote);
}

void record_reject(const struct record *record, const char *key, const char *expected)
{
	reject(record, key, field_find(record, key), expected);
}

/* A string's value as UTF-8, without a copy if it is plain. Empty if it is no string. */
static struct value unquoted(const struct record *record, const struct value *value)
{
	struct value text = {"", 0, VALUE_NULL};
	size_t length;

	if (LIKELY(value && value->kind == VALUE_PLAIN))
		return *value;
	if (value && value->kind == VALUE_STRING) {
		text.text = json_unescape(value, &record->source->scratch, &length);
		text.length = (uint32_t)length;
		text.kind = VALUE_STRING;
	}
	return text;
}

/* jq writes large numbers with an exponent. NaN if it is not a whole number. */
static double whole_number(const struct value *value)
{
	double number = value && value->kind == VALUE_NUMBER ? strtod(value->text, NULL) : NAN;

	return number == floor(number) ? number : NAN;
}

uint64_t value_number(const struct record *record, const char *key, const struct value *value)
{
	uint64_t exact;
	double number;

	if (LIKELY(value && value->kind == VALUE_NUMBER &&
		   text_to_decimal(value->text, value->length, &exact)))
		return exact;
	number = whole_number(value);
	if (number >= 0)
		return number >= 0x1p64 ? UINT64_MAX : (uint64_t)number;
	reject(record, key, value, "a whole number, 0 or more");
	return 0;
}

int32_t value_int(const struct record *record, const char *key, const struct value *value)
{
	uint64_t exact;
	double number;

	if (value && value->kind == VALUE_NUMBER &&
	    text_to_decimal(value->text, value->length, &exact) && exact <= INT32_MAX)
		return (int32_t)exact;
	number = whole_number(value);
	if (number >= INT32_MIN && number <= INT32_MAX)
		return (int32_t)number;
	reject(record, key, value, "a whole number that fits in 32 bits");
	return 0;
}

uint64_t value_address(const struct record *record, const char *key, const struct value *value)
{
	struct value text = unquoted(record, value);
	uint64_t address;

	if (LIKELY(text.length > 2 && text.text[0] == '0' && (text.text[1] | 0x20) == 'x' &&
		   text_to_hex(text.text + 2, text.length - 2, &address)))
		return address;
	reject(record, key, value, "a 64-bit hex string such as \"0x1f00\"");
	return 0;
}

uint64_t value_time(const struct record *record, const char *key, const struct value *value)
{
	struct value text = unquoted(record, value);
	uint64_t time;

	if (text_to_decimal(text.text, text.length, &time))
		return time;
	reject(record, key, value, "a decimal string of nanoseconds such as \"1500\"");
	return 0;
}

bool value_flag(const struct record *record, const char *key, const struct value *value)
{
	if (!value || (value->kind != VALUE_TRUE && value->kind != VALUE_FALSE))
		reject(record, key, value, "true or false");
	return value && value->kind == VALUE_TRUE;
}

static void restore_bytes(char *text, size_t length)
{
	char *out = text;

	for (const char *at = text, *end = text + length; at < end;) {
		uint32_t character;
		size_t size = text_utf8(at, (size_t)(end - at), &character);
		bool raw = size && stands_for_byte(character);

		*out++ = (char)(raw ? (int)(character - RAW_BYTE_BASE) : *at);
		at += raw ? size : 1;
	}
	*out = '\0';
}

const char *value_text(const struct record *record, const char *key, const struct value *value)
{
	size_t length;
	char *text;

	if (!value || value->kind > VALUE_STRING) {
		reject(record, key, value, "a string");
		return "";
	}
	text = json_unescape(value, &record->source->scratch, &length);
	if (value->kind == VALUE_PLAIN)
		return text;
	if (strlen(text) != length)
		reject(record, key, value, "a string without NUL");
	restore_bytes(text, length);
	return text;
}

struct record value_object(const struct record *record, const char *key, const struct value *value)
{
	struct record_source *source = record->source;
	struct record object = {.source = source};
	size_t size;

	if (!value || value->kind != VALUE_OBJECT) {
		reject(record, key, value, "an object");
		return object;
	}
	json_split(value, &source->split, &source->scratch);
	size = source->split.count * sizeof *source->split.items;
	if (size)
		object.fields =
			memcpy(arena_alloc(&source->scratch, size), source->split.items, size);
	object.field_count = source->split.count;
	object.text = value->text;
	object.length = value->length;
	return object;
}

struct items value_items(const struct record *record, const char *key, const struct value *value)
{
	if (value && value->kind == VALUE_ARRAY)
		return (struct items){.at = value->text + 1,
				      .end = value->text + value->length - 1};
	if (value)
		reject(record, key, value, "an array");
	return (struct items){0};
}

int field_choice(const struct record *record, const char *key, const char *const *names,
		 size_t count, int otherwise)
{
	const struct value *value = field_find(record, key);
	struct value text = unquoted(record, value);
	struct buffer expected = {0};

	if (!value && otherwise >= 0)
		return otherwise;
	for (size_t i = 0; i < count; i++)
		if (names[i] && names[i][0] == text.text[0] && strlen(names[i]) == text.length &&
		    memcmp(names[i], text.text, text.length) == 0)
			return (int)i;
	for (size_t i = 0; i < count; i++)
		if (names[i])
			buffer_printf(&expected, "%s%s", expected.size ? ", " : "one of ",
				      names[i]);
	reject(record, key, value, buffer_text(&expected));
	buffer_free(&expected);
	return 0;
}

const char *field_build_id(const struct record *record, const char *key)
{
	const struct value *value = field_find(record, key);
	const char *text = value ? value_text(record, key, value) : "";
	size_t length;
	char *lower;

	text += text[0] == '0' && (text[1] | 0x20) == 'x' ? 2 : 0;
	length = strlen(text);
	if (length % 2 || length > BUILD_ID_DIGIT_LIMIT ||
	    strspn(text, "0123456789abcdefABCDEF") != length) {
		reject(record, key, value, "a build id in pairs of hex digits");
		return NULL;
	}
	if (!build_id_length(text))
		return NULL;
	lower = arena_text(&record->source->scratch, text, length);
	for (size_t i = 0; i < length; i++)
		lower[i] = (char)tolower((unsigned char)lower[i]);
	return lower;
}

size_t build_id_length(const char *build_id)
{
	size_t length = strlen(build_id);

	while (length >= 2 && build_id[length - 1] == '0' && build_id[length - 2] == '0')
		length -= 2;
	return length;
}

bool build_id_equal(const char *a, const char *b)
{
	return a && b && build_id_length(a) == build_id_length(b) &&
	       memcmp(a, b, build_id_length(a)) == 0;
}

void field_bytes(const struct record *record, const char *key, struct buffer *bytes)
{
	const struct value *value = field_find(record, key);
	struct value text = unquoted(record, value);
	uint8_t *room = buffer_reserve(bytes, (size_t)text.length / 4 * 3 + 3);
	size_t size;

	if (text.kind != VALUE_NULL && base64_decode(room, &size, text.text, text.length))
		bytes->size += size;
	else
		reject(record, key, value, "a base64 string");
}
