/* One record, or an object inside one, as fields that point into its line. Everything here is
 * valid until the next record is read. */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "record/json.h"

enum { RECORD_VERSION = 1 };

enum record_type {
	RECORD_OTHER,
	RECORD_RANGE,
	RECORD_BRANCH,
	RECORD_STACK,
	RECORD_CALL,
	RECORD_SAMPLE,
	RECORD_MMAP,
	RECORD_TASK,
	RECORD_SYMBOL,
	RECORD_AUX,
	RECORD_TRACE,
	RECORD_ATOMS,
	RECORD_PACKET,
	RECORD_ELEMENT,
	RECORD_FUNCTION,
	RECORD_DEBUG,
	RECORD_PROBES,
	RECORD_BLOCKS,
	RECORD_CODE,
	RECORD_WEIGHT,
	RECORD_IMAGE,
	RECORD_GAP,
	RECORD_INFERENCE,
	RECORD_POKE,
	RECORD_UNIT,
	RECORD_SELECT,
	RECORD_SEARCH,
	RECORD_BUILD_ID,
	RECORD_ROUND,
	RECORD_WINDOW,
	RECORD_BEGIN,
	RECORD_END,
};

/* What a record shares with the objects inside it. */
struct record_source {
	const char *name;
	uint64_t line;
	struct arena scratch;
	field_list split;
	bool failed;
	struct error failure; /* the first */
};

struct record {
	enum record_type type;
	bool implied;	  /* a begin or end that an unframed stream lacks; never written */
	const char *text; /* the line, without its end */
	size_t length;
	const struct field *fields;
	size_t field_count;
	struct record_source *source;
};

/* The getters return zero or "" for a required field that is missing, or for a value of the wrong
 * kind, and remember it. Read what you need, then call record_check() once. */
int record_check(const struct record *record, struct error *error);

/* An error that begins with the input's name and the line. Returns -1. */
int record_fail(const struct record *record, struct error *error, const char *format, ...)
	PRINTF_LIKE(3);

/* Remembers, for record_check(), that a field is not what was expected: "a known event". */
void record_reject(const struct record *record, const char *key, const char *expected);

/* NULL if absent or null. Inline so that comparing with a literal is a few instructions. */
static inline const struct value *field_find(const struct record *record, const char *key)
{
	size_t length = strlen(key);

	for (size_t i = record->field_count; i--;) {
		const struct field *field = &record->fields[i];

		if (field->key_length == length && memcmp(field->key, key, length) == 0)
			return field->value.kind == VALUE_NULL ? NULL : &field->value;
	}
	return NULL;
}

/* For fields and for the items of arrays. A NULL value is a missing field; `key` is for messages.
 */
uint64_t value_number(const struct record *record, const char *key, const struct value *value);
int32_t value_int(const struct record *record, const char *key, const struct value *value);
uint64_t value_address(const struct record *record, const char *key, const struct value *value);
uint64_t value_time(const struct record *record, const char *key, const struct value *value);
bool value_flag(const struct record *record, const char *key, const struct value *value);
/* The original bytes, with a NUL. */
const char *value_text(const struct record *record, const char *key, const struct value *value);
/* No fields if it is not an object. */
struct record value_object(const struct record *record, const char *key, const struct value *value);
/* No items if it is absent or not an array. */
struct items value_items(const struct record *record, const char *key, const struct value *value);

/* Defines field_number(record, key), which is required, field_number_or(record, key, otherwise),
 * and the same for int (pids and the like), address, time and text. */
#define FIELD_GETTERS(type, kind)                                                                  \
	static inline type field_##kind(const struct record *record, const char *key)              \
	{                                                                                          \
		return value_##kind(record, key, field_find(record, key));                         \
	}                                                                                          \
	static inline type field_##kind##_or(const struct record *record, const char *key,         \
					     type otherwise)                                       \
	{                                                                                          \
		const struct value *value = field_find(record, key);                               \
		return value ? value_##kind(record, key, value) : otherwise;                       \
	}
FIELD_GETTERS(uint64_t, number)
FIELD_GETTERS(int32_t, int)
FIELD_GETTERS(uint64_t, address)
FIELD_GETTERS(uint64_t, time)
FIELD_GETTERS(const char *, text)

static inline bool field_flag(const struct record *record, const char *key)
{
	const struct value *value = field_find(record, key);

	return value && value_flag(record, key, value);
}

/* Declares `each`, whose member `item` is each value of an array field in turn. */
#define VALUE_EACH(each, record, key)                                                              \
	for (struct items each = value_items(record, key, field_find(record, key));                \
	     items_next(&(each));)

/* The index of the field's text among the names, or `otherwise` if absent (-1: required). */
int field_choice(const struct record *record, const char *key, const char *const *names,
		 size_t count, int otherwise);

/* Lower-case hex as given, padding and all; NULL if absent, empty or all zeros. */
const char *field_build_id(const struct record *record, const char *key);

/* The length of a build id without its trailing zero bytes, which is what identifies it. */
size_t build_id_length(const char *build_id);
/* False if either is NULL. */
bool build_id_equal(const char *a, const char *b);

/* Appends the bytes of a base64 field. */
void field_bytes(const struct record *record, const char *key, struct buffer *bytes);

#endif
