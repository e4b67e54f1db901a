#include "base/buffer.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

uint8_t *buffer_reserve(struct buffer *buffer, size_t more)
{
	if (!buffer->bytes || buffer->capacity - buffer->size < more)
		buffer->bytes = vec_grow(buffer->bytes, &buffer->capacity,
					 add_saturating(buffer->size, more), 1);
	return buffer->bytes + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_reserve(buffer, size), bytes, size);
	buffer->size += size;
}

void buffer_append_uleb128(struct buffer *buffer, uint64_t value)
{
	uint8_t *first = buffer_reserve(buffer, ULEB128_SIZE_LIMIT);

	buffer->size += (size_t)(put_uleb128(first, value) - first);
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t room = 128;;) {
		char *out = (char *)buffer_reserve(buffer, room);
		va_list args;
		int length;

		va_start(args, format);
		length = vsnprintf(out, room, format, args);
		va_end(args);
		if (length < 0)
			fatal("out of memory");
		if ((size_t)length < room) {
			buffer->size += (size_t)length;
			return;
		}
		room = (size_t)length + 1;
	}
}

void buffer_append_printable(struct buffer *buffer, const char *text)
{
	for (const char *end = text + strlen(text); text < end;) {
		size_t size = text_printable(text, (size_t)(end - text));

		if (size)
			buffer_append(buffer, text, size);
		else
			buffer_printf(buffer, "\\x%02x", (unsigned char)*text);
		text += size ? size : 1;
	}
}

char *buffer_text(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	return (char *)buffer->bytes;
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
	buffer->size -= size;
	if (size)
		memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){0};
}
