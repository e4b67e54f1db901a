/* Bytes that grow at the end. A zeroed buffer is empty. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct buffer {
	uint8_t *bytes;
	size_t size, capacity;
};

/* Room for `more` bytes at the end, which is returned. The caller adds to `size`. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t more);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_append_uleb128(struct buffer *buffer, uint64_t value);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Appends a name from someone else's file, with what could steer a terminal as \xNN. */
void buffer_append_printable(struct buffer *buffer, const char *text);
/* The contents with a NUL after them, which `size` does not count. */
char *buffer_text(struct buffer *buffer);
void buffer_drop_front(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

#endif
