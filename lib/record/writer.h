/* Writes records. A write that fails ends the program. */
#ifndef RECORD_WRITER_H
#define RECORD_WRITER_H

#include "base/splice.h"
#include "base/text.h"
#include "record/record.h"

struct writer {
	char *start, *at, *end;
	int fd;
	bool first;   /* nothing yet in the open object or array */
	bool splices; /* fd is a pipe, and blocks are to be had */
	size_t written;
	struct splicer splicer; /* `start` lies in its block or, without one, on the heap */
};

/* With fd -1 everything is kept, from `start` to `at`. */
struct writer *writer_new(int fd);
void writer_flush(struct writer *writer);
void writer_free(struct writer *writer); /* flushes */

void writer_make_room(struct writer *writer, size_t size);

static inline char *writer_room(struct writer *writer, size_t size)
{
	if ((size_t)(writer->end - writer->at) < size)
		writer_make_room(writer, size);
	return writer->at;
}

/* Text that is already JSON. */
static inline void writer_raw(struct writer *writer, const char *text, size_t length)
{
	writer->at = mempcpy(writer_room(writer, length), text, length);
}

/* Starts a value: a field or, with a NULL key, an item of an array. Leaves room for a number. */
static inline char *writer_key(struct writer *writer, const char *key)
{
	size_t length = key ? strlen(key) : 0;
	char *at = writer_room(writer, length + TEXT_NUMBER_MAX + 12);

	*at = ',';
	at += !writer->first;
	writer->first = false;
	if (key) {
		*at++ = '"';
		at = mempcpy(at, key, length);
		*at++ = '"';
		*at++ = ':';
	}
	writer->at = at;
	return at;
}

/* A record is writer_begin() or writer_amend(), fields, and writer_end(). */
static inline void writer_begin(struct writer *writer, const char *type)
{
	writer_raw(writer, "{\"type\":\"", 9);
	writer_raw(writer, type, strlen(type));
	writer_raw(writer, "\"", 1);
	writer->first = false;
}

/* Starts with a record's fields as they were spelled, but for the keys in `dropped`, a list that
 * ends in NULL, or is NULL. */
void writer_amend(struct writer *writer, const struct record *record, const char *const *dropped);
void writer_end(struct writer *writer);

/* A whole record, untouched. */
void writer_pass(struct writer *writer, const struct record *record);

static inline void write_number(struct writer *writer, const char *key, uint64_t value)
{
	writer->at = text_put_decimal(writer_key(writer, key), value);
}

static inline void write_address(struct writer *writer, const char *key, uint64_t value)
{
	char *at = writer_key(writer, key);

	*at++ = '"';
	*at++ = '0';
	*at++ = 'x';
	at = text_put_hex(at, value);
	*at++ = '"';
	writer->at = at;
}

void write_int(struct writer *writer, const char *key, int64_t value);

/* For pids, CPUs and the like: nothing if the value is -1. */
static inline void write_known(struct writer *writer, const char *key, int32_t value)
{
	if (value != -1)
		write_int(writer, key, value);
}

void write_time(struct writer *writer, const char *key, uint64_t value);

/* For a field that is left out when it is 0. */
static inline void write_nonzero(struct writer *writer, const char *key, uint64_t value)
{
	if (value)
		write_number(writer, key, value);
}

static inline void write_nonzero_time(struct writer *writer, const char *key, uint64_t value)
{
	if (value)
		write_time(writer, key, value);
}

void write_flag(struct writer *writer, const char *key, bool value);	   /* nothing if false */
void write_text(struct writer *writer, const char *key, const char *text); /* nothing if NULL */
void write_span(struct writer *writer, const char *key, const char *text, size_t length);
void write_bytes(struct writer *writer, const char *key, const uint8_t *bytes, size_t size);
/* A value that was read, as it was spelled. */
void write_value(struct writer *writer, const char *key, const struct value *value);
/* The fields of a record or object, as in writer_amend(), into the open object. */
void write_fields(struct writer *writer, const struct record *record, const char *const *dropped);

void write_array(struct writer *writer, const char *key);
void write_array_end(struct writer *writer);
void write_object(struct writer *writer, const char *key);
void write_object_end(struct writer *writer);

#endif
