/* Values as the reader gives them, for spellings that jq and people produce. */
#include "base/file.h"
#include "record/reader.h"
#include "record/writer.h"
#include "support/random.h"

#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static struct error error;
static struct reader *reader;
static int input = -1;

static int forget_line(void **state)
{
	(void)state;
	reader_free(reader);
	if (input >= 0)
		close(input);
	return 0;
}

/* Valid until the next call. */
static struct record read_line(const char *line, size_t length)
{
	struct record record;

	forget_line(NULL);
	input = file_temporary(&error);
	assert_int_equal(pwrite(input, line, length, 0), length);
	reader = reader_new(input, "test", true);
	do
		assert_int_equal(reader_next(reader, &record, &error), 1);
	while (record.implied);
	return record;
}

static struct record with_value(const char *spelling)
{
	char *line = must_asprintf("{\"type\":\"x\",\"v\":%s}", spelling);
	struct record record = read_line(line, strlen(line));

	free(line);
	return record;
}

static void assert_rejected(const struct record *record)
{
	assert_int_equal(record_check(record, &error), -1);
	assert_non_null(strstr(error.message, "test: line 1: field \"v\""));
}

static void numbers_are_exact_or_saturate(void **state)
{
	static const struct {
		const char *spelling;
		uint64_t value;
	} cases[] = {
		{"9007199254740993", 9007199254740993},
		{" 9007199254740993 ", 9007199254740993},
		{"18446744073709551615", UINT64_MAX},
		{"18446744073709552000", UINT64_MAX},
		{"1e+17", 100000000000000000},
		{"12.0", 12},
		{"-0", 0},
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct record record = with_value(cases[i].spelling);

		assert_int_equal(field_number(&record, "v"), cases[i].value);
		assert_int_equal(record_check(&record, &error), 0);
	}
}

static void a_count_is_whole_and_not_negative(void **state)
{
	static const char *const spellings[] = {"-1", "1.5", "\"1\"", "true", "[1]", "null"};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		struct record record = with_value(spellings[i]);

		field_number(&record, "v");
		assert_rejected(&record);
	}
}

static void an_address_is_a_hex_string(void **state)
{
	static const char *const wrong[] = {"4096", "\"1000\"", "\"0x\"", "\"0x1 \"",
					    "\"0x10000000000000000\""};
	struct record record = with_value("\"\\u0030XfFfF000000000001\"");

	(void)state;
	assert_int_equal(field_address(&record, "v"), 0xffff000000000001);
	for (size_t i = 0; i < COUNT_OF(wrong); i++) {
		record = with_value(wrong[i]);
		field_address(&record, "v");
		assert_rejected(&record);
	}
}

static void build_ids_ignore_case_and_padding(void **state)
{
	struct record record = with_value("\"0xAB000000\"");

	(void)state;
	assert_true(build_id_equal(field_build_id(&record, "v"), "ab"));
	assert_false(build_id_equal("ab", "ab01"));
	record = with_value("\"0000\"");
	assert_null(field_build_id(&record, "v"));
	record = with_value("\"abc\"");
	field_build_id(&record, "v");
	assert_rejected(&record);
}

static void random_path(uint64_t *seed, struct buffer *path)
{
	static const char *const parts[] = {"\"",	    "\\",	    "\n",
					    "\xc3\xa9",	    "\xee\xbe\x80", "\xf0\x9f\x98\x80",
					    "\xed\xa0\x80", "\xe2\x80\xa8"};

	path->size = 0;
	for (uint64_t left = random_below(seed, 12); left; left--) {
		if (random_below(seed, 2))
			buffer_append_text(path, parts[random_below(seed, COUNT_OF(parts))]);
		else
			buffer_append(path, &(uint8_t){(uint8_t)(1 + random_below(seed, 255))}, 1);
	}
}

/* jansson stands for jq: it must accept the line, and may spell it in its own way. */
static void a_path_keeps_its_bytes_through_another_program(void **state)
{
	struct writer *out = writer_new(-1);
	struct buffer path = {0};
	uint64_t seed = 1;

	(void)state;
	for (int i = 0; i < 500; i++) {
		struct record record;
		json_t *parsed;
		char *line;

		random_path(&seed, &path);
		out->at = out->start;
		writer_begin(out, "x");
		write_text(out, "v", buffer_text(&path));
		writer_end(out);
		parsed = json_loadb(out->start, (size_t)(out->at - out->start), 0, NULL);
		assert_non_null(parsed);
		line = json_dumps(parsed, i % 2 ? JSON_ENSURE_ASCII : JSON_COMPACT);
		record = read_line(line, strlen(line));
		assert_string_equal(field_text(&record, "v"), buffer_text(&path));
		json_decref(parsed);
		free(line);
	}
	buffer_free(&path);
	writer_free(out);
}

static void amending_keeps_unknown_fields_as_spelled(void **state)
{
	static const char line[] = "{ \"old\": 1, \"type\": \"x\", \"n\\u0065w\": [1.50, {}] }";
	static const char amended[] = "{\"type\":\"x\",\"n\\u0065w\":[1.50, {}],\"old\":2}\n";
	struct record record = read_line(line, strlen(line));
	struct writer *out = writer_new(-1);

	(void)state;
	writer_amend(out, &record, (const char *const[]){"old", NULL});
	write_number(out, "old", 2);
	writer_end(out);
	assert_int_equal(out->at - out->start, strlen(amended));
	assert_memory_equal(out->start, amended, strlen(amended));
	writer_free(out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_exact_or_saturate),
		cmocka_unit_test(a_count_is_whole_and_not_negative),
		cmocka_unit_test(an_address_is_a_hex_string),
		cmocka_unit_test(build_ids_ignore_case_and_padding),
		cmocka_unit_test(a_path_keeps_its_bytes_through_another_program),
		cmocka_unit_test(amending_keeps_unknown_fields_as_spelled),
	};

	return cmocka_run_group_tests(tests, NULL, forget_line);
}
