#include "record/json.h"

#include "base/number.h"
#include "base/simd.h"

#include <jansson.h>

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *scan_container(const char *at, int depth);

#ifdef SIMD_AVX2
#include <immintrin.h>

/* As json_stops_in() does. */
static inline SIMD_FUNCTION __m256i stops_in(const char *at)
{
	const __m256i bytes = _mm256_loadu_si256((const __m256i *)at);
	const __m256i swapped = _mm256_xor_si256(bytes, _mm256_set1_epi8('"' ^ ' '));

	return _mm256_or_si256(_mm256_cmpgt_epi8(_mm256_set1_epi8(' ' + 1), swapped),
			       _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
}

/* Skips most of a long string, as of base64, twice as fast as json_skip_plain(). */
static SIMD_FUNCTION const char *skip_long(const char *at)
{
	while (!_mm256_movemask_epi8(_mm256_or_si256(stops_in(at), stops_in(at + 32))))
		at += 64;
	return at;
}
#endif

/* json_skip_plain(), for a string of any length. */
static inline const char *skip_text(const char *at)
{
#ifdef SIMD_AVX2
	for (int i = 0; i < 4; i++, at += 16)
		if (json_stops_in(at))
			return at + __builtin_ctz(json_stops_in(at));
	if (simd_enabled())
		at = skip_long(at);
#endif
	return json_skip_plain(at);
}

static inline const char *scan_string(const char *at, struct value *value)
{
	const char *end = *at == '"' ? skip_text(at + 1) : NULL;

	if (!end || *end != '"')
		return NULL;
	*value = (struct value){at + 1, (uint32_t)(end - at - 1), VALUE_PLAIN};
	return end + 1;
}

static inline const char *scan_integer(const char *at)
{
	const char *digits = at + (*at == '-');

	for (at = digits; is_digit(*at); at++)
		;
	if (at == digits || (*digits == '0' && at - digits > 1) || at - digits > 20)
		return NULL;
	return at;
}

static enum value_kind kind_of(char first)
{
	switch (first) {
	case 't':
		return VALUE_TRUE;
	case 'f':
		return VALUE_FALSE;
	case 'n':
		return VALUE_NULL;
	case '[':
		return VALUE_ARRAY;
	case '{':
		return VALUE_OBJECT;
	default:
		return VALUE_NUMBER;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by JSON_DEPTH_LIMIT */
static inline const char *scan_value(const char *at, struct value *value, int depth)
{
	enum value_kind kind = VALUE_NUMBER;
	const char *end;

	if (*at == '"')
		return scan_string(at, value);
	if (*at <= '9') {
		end = scan_integer(at);
	} else {
		kind = kind_of(*at);
		if (kind == VALUE_ARRAY || kind == VALUE_OBJECT)
			end = scan_container(at, depth + 1);
		else if (memcmp(at, "true", 4) == 0 || memcmp(at, "null", 4) == 0)
			end = at + 4;
		else
			end = memcmp(at, "false", 5) == 0 ? at + 5 : NULL;
	}
	*value = (struct value){at, end ? (uint32_t)(end - at) : 0, kind};
	return end;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static const char *scan_container(const char *at, int depth)
{
	char closer = *at == '{' ? '}' : ']';
	struct value ignored;

	if (depth > JSON_DEPTH_LIMIT)
		return NULL;
	if (at[1] == closer)
		return at + 2;
	do {
		if (closer == '}') {
			at = scan_string(at + 1, &ignored);
			if (!at || *at != ':')
				return NULL;
		}
		at = scan_value(at + 1, &ignored, depth);
	} while (at && *at == ',');
	return at && *at == closer ? at + 1 : NULL;
}

const char *json_scan(const char *text, field_list *fields)
{
	const char *at = text;

	fields->count = 0;
	if (*at != '{')
		return NULL;
	do {
		struct field *field;

		if (fields->count == JSON_FIELD_LIMIT)
			return NULL;
		VEC_RESERVE(fields, 1);
		field = &fields->items[fields->count++];
		at = scan_string(at + 1, &field->spelled_key);
		if (!at || *at != ':')
			return NULL;
		field->key = field->spelled_key.text;
		field->key_length = field->spelled_key.length;
		at = scan_value(at + 1, &field->value, 1);
	} while (at && *at == ',');
	return at && *at == '}' ? at + 1 : NULL;
}

/* What follows walks text that is known to be valid. */

static const char *skip_string(const char *at, enum value_kind *kind)
{
	for (at = json_skip_plain(at + 1); *at != '"'; at = json_skip_plain(at + 1)) {
		*kind = VALUE_STRING;
		at += *at == '\\';
	}
	return at + 1;
}

static const char *skip_container(const char *at)
{
	enum value_kind ignored;
	size_t depth = 0;

	do {
		depth += *at == '[' || *at == '{';
		depth -= *at == ']' || *at == '}';
		at = *at == '"' ? skip_string(at, &ignored) : at + 1;
	} while (depth);
	return at;
}

static bool is_separator(char c)
{
	return c == ',' || c == ':' || (unsigned char)c <= ' ';
}

bool items_next(struct items *items)
{
	const char *at = items->at;
	enum value_kind kind = VALUE_PLAIN;

	while (at != items->end && is_separator(*at))
		at++;
	if (at == items->end)
		return false;
	if (*at == '"') {
		items->at = skip_string(at, &kind);
		items->item = (struct value){at + 1, (uint32_t)(items->at - at - 2), kind};
		return true;
	}
	kind = kind_of(*at);
	if (kind == VALUE_ARRAY || kind == VALUE_OBJECT)
		items->at = skip_container(at);
	else
		for (items->at = at; items->at != items->end && !is_separator(*items->at);)
			items->at++;
	items->item = (struct value){at, (uint32_t)(items->at - at), kind};
	return true;
}

void json_split(const struct value *object, field_list *fields, struct arena *scratch)
{
	struct items items = {.at = object->text + 1, .end = object->text + object->length - 1};

	for (fields->count = 0; items_next(&items);) {
		struct field field = {items.item.text, items.item.length, items.item, {0}};

		if (items.item.kind == VALUE_STRING) {
			size_t length;

			field.key = json_unescape(&items.item, scratch, &length);
			field.key_length = (uint32_t)length;
		}
		items_next(&items);
		field.value = items.item;
		VEC_PUSH(fields, field);
	}
}

/* jansson does not always tell a failed allocation from bad input. */
static json_t *load(const char *text, size_t length, json_error_t *problem)
{
	static bool prepared;

	if (!prepared)
		json_set_alloc_funcs(must_malloc, free);
	prepared = true;
	return json_loadb(text, length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL,
			  problem);
}

char *json_unescape(const struct value *string, struct arena *scratch, size_t *length)
{
	json_t *parsed;
	char *text;

	*length = string->length;
	if (string->kind == VALUE_PLAIN || !memchr(string->text, '\\', string->length))
		return arena_text(scratch, string->text, string->length);
	parsed = load(string->text - 1, string->length + 2, NULL);
	*length = json_string_length(parsed);
	text = arena_text(scratch, json_string_value(parsed), *length);
	json_decref(parsed);
	return text;
}

/* Checked before jansson builds a tree, which costs a hundred times the text. */
static int check_limits(const char *text, size_t length, struct error *error)
{
	bool quoted = false;
	size_t containers = 0;
	size_t fields = 0;
	int depth = 0;

	for (size_t i = 0; i < length; i++) {
		if (text[i] == '"' || text[i] == '\\') {
			quoted ^= text[i] == '"';
			i += text[i] == '\\';
		} else if (!quoted) {
			containers += text[i] == '[' || text[i] == '{' || text[i] == ',';
			depth += (text[i] == '[' || text[i] == '{') -
				 (text[i] == ']' || text[i] == '}');
			fields += depth == 1 && text[i] == ':';
		}
		if (depth > JSON_DEPTH_LIMIT)
			return error_set(error, "nested deeper than the limit of %d",
					 JSON_DEPTH_LIMIT);
	}
	if (fields > JSON_FIELD_LIMIT)
		return error_set(error, "more fields than the limit of %d", JSON_FIELD_LIMIT);
	if (containers > JSON_VALUE_LIMIT)
		return error_set(error, "more values than the limit of %d", JSON_VALUE_LIMIT);
	return 0;
}

int json_parse(const char *text, size_t length, field_list *fields, struct arena *scratch,
	       struct error *error)
{
	struct items line = {.at = text, .end = text + length};
	json_error_t problem;
	json_t *parsed;
	bool is_object;

	if (check_limits(text, length, error))
		return -1;
	/* jansson lets a NUL pass after a number. */
	if (memchr(text, '\0', length))
		return error_set(error, "not JSON: it holds a NUL byte");
	parsed = load(text, length, &problem);
	if (!parsed)
		return error_set(error, "not JSON: %s, at column %d", problem.text, problem.column);
	is_object = json_is_object(parsed);
	json_decref(parsed);
	if (!is_object)
		return error_set(error, "a record must be a JSON object, one to a line");
	items_next(&line);
	json_split(&line.item, fields, scratch);
	return 0;
}
