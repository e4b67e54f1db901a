/* Any bytes as a record stream. The reader must take just the lines that jansson does, and find the
 * same values in them, whether its own scanner or the general parser split them. */
#include "frames/stage.h"
#include "support/container.h"

#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : disagree(#condition))

static _Noreturn void disagree(const char *condition)
{
	fprintf(stderr, "not true: %s\n", condition);
	abort();
}

static json_t *load(const char *text, size_t length)
{
	return json_loadb(text, length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL,
			  NULL);
}

/* Text must survive being written and read again, whatever its bytes. */
static void check_round_trip(const struct record *record, const char *text)
{
	struct writer *out = writer_new(-1);
	struct value written;

	out->first = true;
	write_text(out, NULL, text);
	written =
		(struct value){out->start + 1, (uint32_t)(out->at - out->start - 2), VALUE_STRING};
	REQUIRE(strcmp(value_text(record, "text", &written), text) == 0);
	writer_free(out);
}

static void compare_string(const struct record *record, const struct value *value, json_t *want)
{
	size_t length;
	const char *text = json_unescape(value, &record->source->scratch, &length);

	REQUIRE(json_is_string(want) && length == json_string_length(want));
	REQUIRE(memcmp(text, json_string_value(want), length) == 0);
	check_round_trip(record, value_text(record, "text", value));
}

static void compare_number(const struct record *record, const struct value *value, json_t *want)
{
	double number = json_real_value(want);
	bool whole = number > -0x1p53 && number < 0x1p53 && number == (double)(int64_t)number;

	REQUIRE(json_is_real(want));
	if (whole && number >= 0)
		REQUIRE(value_number(record, "number", value) == (uint64_t)number);
	if (whole && number >= INT32_MIN && number <= INT32_MAX)
		REQUIRE(value_int(record, "number", value) == (int32_t)number);
}

static void compare_object(const struct record *object, json_t *want);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by JSON_DEPTH_LIMIT */
static void compare(const struct record *record, const struct value *value, json_t *want)
{
	if (!value || value->kind == VALUE_NULL) {
		REQUIRE(json_is_null(want));
	} else if (value->kind == VALUE_PLAIN || value->kind == VALUE_STRING) {
		compare_string(record, value, want);
	} else if (value->kind == VALUE_NUMBER) {
		compare_number(record, value, want);
	} else if (value->kind == VALUE_OBJECT) {
		struct record object = value_object(record, "object", value);

		compare_object(&object, want);
	} else if (value->kind == VALUE_ARRAY) {
		size_t count = 0;

		for (struct items each = value_items(record, "array", value); items_next(&each);)
			compare(record, &each.item, json_array_get(want, count++));
		REQUIRE(json_is_array(want) && count == json_array_size(want));
	} else {
		REQUIRE(value->kind == VALUE_TRUE ? json_is_true(want) : json_is_false(want));
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void compare_object(const struct record *object, json_t *want)
{
	const char *key;
	json_t *member;

	REQUIRE(json_is_object(want));
	for (size_t i = 0; i < object->field_count; i++)
		REQUIRE(json_object_getn(want, object->fields[i].key,
					 object->fields[i].key_length));
	json_object_foreach(want, key, member)
	{
		compare(object, field_find(object, key), member);
	}
}

static void compare_type(const struct record *record, json_t *want)
{
	const char *type = json_string_value(json_object_get(want, "type"));

	REQUIRE(type && (record->type == RECORD_AUX) == (strcmp(type, "aux") == 0));
}

static void read_records(int fd)
{
	struct reader *reader = reader_new(fd, "input", true);
	struct record record;
	struct error error;

	while (reader_next(reader, &record, &error) > 0) {
		if (record.implied)
			continue;

		json_t *want = load(record.text, record.length);

		compare_object(&record, want);
		compare_type(&record, want);
		json_decref(want);
	}
	reader_free(reader);
}

static void check_refusal(const uint8_t *bytes, size_t size)
{
	const uint8_t *newline = memchr(bytes, '\n', size);
	size_t length = newline ? (size_t)(newline - bytes) : size;
	char *line = memcpy(must_calloc(1, length + 1 + JSON_PADDING), bytes, length);
	json_t *want = strlen(line) == length ? load(line, length) : NULL;
	field_list fields = {0};
	struct arena scratch = {0};
	struct error error;

	if (json_parse(line, length, &fields, &scratch, &error))
		REQUIRE(!json_is_object(want) || strstr(error.message, "limit"));
	json_decref(want);
	VEC_FREE(&fields);
	arena_free(&scratch);
	free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int in = file_holding(bytes, size);
	int out = file_holding("", 0);
	struct error error;

	check_refusal(bytes, size);
	read_records(in);
	/* A real stage reads units, gaps and base64, and amends the end. */
	lseek(in, 0, SEEK_SET);
	stream_filter(&frame_stage, NULL, (struct stream_options){.strict = size % 7 == 0}, in, out,
		      &error);
	close(in);
	close(out);
	return 0;
}
