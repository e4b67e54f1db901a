#include "record/writer.h"

#include "base/base64.h"
#include "base/file.h"
#include "base/number.h"
#include "record/spelling.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

enum { FLUSH_SIZE = 64 << 10, PIPE_SIZE = 1 << 20 };

enum { SPLICE_AFTER = 2 << 20 }; /* bytes; for fewer, a block would cost more than the copy */

struct writer *writer_new(int fd)
{
	struct writer *writer = must_calloc(1, sizeof *writer);
	const size_t size = fd < 0 ? 256 : 2 * FLUSH_SIZE;

	writer->fd = writer->splicer.fd = fd;
	writer->start = writer->at = must_malloc(size);
	writer->end = writer->start + size;
	/* With the usual 64 KiB the stages spend their time waking each other. */
	writer->splices = fd >= 0 && fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE) > 0;
	return writer;
}

void writer_flush(struct writer *writer)
{
	size_t size = (size_t)(writer->at - writer->start);

	if (writer->fd < 0)
		return;
	if (writer->splicer.block ? splicer_send(&writer->splicer, size)
				  : file_write_all(writer->fd, writer->start, size))
		fatal("cannot write the output: %s", strerror(errno));
	writer->written += size;
	if (writer->splicer.block)
		writer->start = writer->at;
	else
		writer->at = writer->start;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	writer_flush(writer);
	if (!writer->splicer.block)
		free(writer->start);
	splicer_free(&writer->splicer);
	free(writer);
}

/* Grows rather than flushes, so that only whole records are written. */
void writer_make_room(struct writer *writer, size_t size)
{
	size_t used = (size_t)(writer->at - writer->start);
	size_t capacity = (size_t)(writer->end - writer->start);
	char *start = writer->start;

	if (writer->splicer.block &&
	    !(start = splicer_room(&writer->splicer, used + size, start, used, &writer->end))) {
		start = must_memdup(writer->start, used);
		capacity = used;
		splicer_free(&writer->splicer);
	}
	if (!writer->splicer.block) {
		start = vec_grow(start, &capacity, used + size, 1);
		writer->end = start + capacity;
	}
	writer->start = start;
	writer->at = start + used;
}

static void start_splicing(struct writer *writer)
{
	char *start = splicer_room(&writer->splicer, FLUSH_SIZE, writer->start, 0, &writer->end);

	writer->splices = start != NULL;
	if (!start)
		return;
	free(writer->start);
	writer->start = writer->at = start;
}

static void end_line(struct writer *writer)
{
	writer_raw(writer, "\n", 1);
	if (writer->at - writer->start < FLUSH_SIZE)
		return;
	writer_flush(writer);
	if (writer->splices && !writer->splicer.block && writer->written >= SPLICE_AFTER)
		start_splicing(writer);
}

void writer_end(struct writer *writer)
{
	writer_raw(writer, "}", 1);
	end_line(writer);
}

void writer_pass(struct writer *writer, const struct record *record)
{
	if (record->implied)
		return;
	writer_raw(writer, record->text, record->length);
	end_line(writer);
}

static bool is_dropped(const struct field *field, const char *const *dropped)
{
	for (; dropped && *dropped; dropped++)
		if (**dropped == *field->key && strlen(*dropped) == field->key_length &&
		    memcmp(*dropped, field->key, field->key_length) == 0)
			return true;
	return false;
}

static void put_spelled(struct writer *writer, const struct value *value)
{
	size_t quote = value->kind <= VALUE_STRING;

	writer_raw(writer, value->text - quote, value->length + 2 * quote);
}

void write_value(struct writer *writer, const char *key, const struct value *value)
{
	writer_key(writer, key);
	put_spelled(writer, value);
}

void write_fields(struct writer *writer, const struct record *record, const char *const *dropped)
{
	for (size_t i = 0; i < record->field_count; i++) {
		if (is_dropped(&record->fields[i], dropped))
			continue;
		write_value(writer, NULL, &record->fields[i].spelled_key);
		writer_raw(writer, ":", 1);
		put_spelled(writer, &record->fields[i].value);
	}
}

void writer_amend(struct writer *writer, const struct record *record, const char *const *dropped)
{
	bool whole = true;

	for (size_t i = 0; dropped && i < record->field_count; i++)
		whole &= !is_dropped(&record->fields[i], dropped);
	writer->first = !whole;
	writer_raw(writer, record->text, whole ? record->length - 1 : 1);
	if (!whole)
		write_fields(writer, record, dropped);
}

void write_int(struct writer *writer, const char *key, int64_t value)
{
	char *at = writer_key(writer, key);

	*at = '-';
	writer->at =
		text_put_decimal(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void write_time(struct writer *writer, const char *key, uint64_t value)
{
	char *at = writer_key(writer, key);

	*at = '"';
	at = text_put_decimal(at + 1, value);
	*at = '"';
	writer->at = at + 1;
}

void write_flag(struct writer *writer, const char *key, bool value)
{
	if (!value)
		return;
	writer_key(writer, key);
	writer_raw(writer, "true", 4);
}

static bool needs_no_escape(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Returns how many bytes it took. */
static size_t put_special(struct writer *writer, const char *text, size_t length)
{
	unsigned byte = (unsigned char)*text;
	uint32_t character;
	size_t size = text_printable(text, length);
	bool valid = text_utf8(text, length, &character) && !stands_for_byte(character);
	char *at = writer_room(writer, 8);

	if (byte == '"' || byte == '\\') {
		writer->at += sprintf(at, "\\%c", byte);
		return 1;
	}
	if (valid && size) {
		writer_raw(writer, text, size);
		return size;
	}
	writer->at += sprintf(at, "\\u%04x", valid ? character : RAW_BYTE_BASE + byte);
	return valid ? text_utf8(text, length, &character) : 1;
}

void write_span(struct writer *writer, const char *key, const char *text, size_t length)
{
	const char *end = text + length;

	writer_key(writer, key);
	writer_raw(writer, "\"", 1);
	while (text < end) {
		const char *plain = text;

		while (text < end && needs_no_escape(*text))
			text++;
		writer_raw(writer, plain, (size_t)(text - plain));
		if (text < end)
			text += put_special(writer, text, (size_t)(end - text));
	}
	writer_raw(writer, "\"", 1);
}

void write_text(struct writer *writer, const char *key, const char *text)
{
	if (text)
		write_span(writer, key, text, strlen(text));
}

void write_bytes(struct writer *writer, const char *key, const uint8_t *bytes, size_t size)
{
	char *at;

	writer_key(writer, key);
	at = writer_room(writer, base64_encoded_size(size) + 2);
	*at++ = '"';
	at += base64_encode(at, bytes, size);
	*at++ = '"';
	writer->at = at;
}

static void open_container(struct writer *writer, const char *key, const char *bracket)
{
	writer_key(writer, key);
	writer_raw(writer, bracket, 1);
	writer->first = true;
}

static void close_container(struct writer *writer, const char *bracket)
{
	writer_raw(writer, bracket, 1);
	writer->first = false;
}

void write_array(struct writer *writer, const char *key)
{
	open_container(writer, key, "[");
}

void write_array_end(struct writer *writer)
{
	close_container(writer, "]");
}

void write_object(struct writer *writer, const char *key)
{
	open_container(writer, key, "{");
}

void write_object_end(struct writer *writer)
{
	close_container(writer, "}");
}
