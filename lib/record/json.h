/* Splits a line of JSON into fields without copying it. */
#ifndef RECORD_JSON_H
#define RECORD_JSON_H

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { JSON_DEPTH_LIMIT = 64, JSON_FIELD_LIMIT = 4096, JSON_VALUE_LIMIT = 1 << 19 };

enum value_kind {
	VALUE_PLAIN,  /* a string whose text is its value: printable ASCII, no escapes */
	VALUE_STRING, /* any other */
	VALUE_NUMBER,
	VALUE_TRUE,
	VALUE_FALSE,
	VALUE_NULL,
	VALUE_ARRAY,
	VALUE_OBJECT,
};

/* A value as it is spelled; a string's text leaves out the quotes. */
struct value {
	const char *text;
	uint32_t length;
	enum value_kind kind;
};

struct field {
	const char *key;
	uint32_t key_length;
	struct value spelled_key;
	struct value value;
};

typedef VEC(struct field) field_list;

/* Both need a newline or a NUL somewhere at or after the end, and JSON_PADDING readable bytes
 * after that. */
enum { JSON_PADDING = 64 };

#ifdef __SSE2__
/* A bit for each of 16 bytes that json_skip_plain() stops at. */
static inline unsigned json_stops_in(const char *at)
{
	__m128i bytes = _mm_loadu_si128((const __m128i *)at);
	/* The quote becomes a space, and the space a quote; so one comparison finds it too. */
	__m128i swapped = _mm_xor_si128(bytes, _mm_set1_epi8('"' ^ ' '));

	return (unsigned)_mm_movemask_epi8(
		_mm_or_si128(_mm_cmplt_epi8(swapped, _mm_set1_epi8(' ' + 1)),
			     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
}
#endif

/* The first quote, backslash, control character or byte above ASCII. */
static inline const char *json_skip_plain(const char *at)
{
#ifdef __SSE2__
	for (;; at += 16) {
		unsigned stops = json_stops_in(at);

		if (stops)
			return at + __builtin_ctz(stops);
	}
#else
	const uint64_t ones = 0x0101010101010101U;

	for (;; at += 8) {
		uint64_t word = load_u64(at);
		uint64_t stops = word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
				 ((word ^ ones * '\\') - ones);

		stops &= ones << 7;
		if (stops)
			return at + __builtin_ctzll(stops) / 8;
	}
#endif
}

/* The scanner for the spelling that we write: no spaces, escapes or fractions. It takes 100 ns for
 * a range record, and jansson 3,100. Returns the end of
 * the object, or NULL for any other text, valid or not. */
const char *json_scan(const char *text, field_list *fields);

/* Any spelling, checked by jansson. */
int json_parse(const char *text, size_t length, field_list *fields, struct arena *scratch,
	       struct error *error);

/* The rest is for values that one of those two accepted. */
void json_split(const struct value *object, field_list *fields, struct arena *scratch);

/* A string's value as UTF-8, with a NUL after it. */
char *json_unescape(const struct value *string, struct arena *scratch, size_t *length);

struct items {
	const char *at, *end;
	struct value item;
};

bool items_next(struct items *items);

#endif
