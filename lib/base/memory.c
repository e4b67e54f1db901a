#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

static void *checked(void *memory)
{
	if (!memory)
		fatal("out of memory");
	return memory;
}

void *must_malloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *must_calloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *must_reallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *must_memdup(const void *bytes, size_t size)
{
	void *copy = must_malloc(size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *must_strndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *must_strdup(const char *text)
{
	return text ? checked(strdup(text)) : NULL;
}

char *must_asprintf(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	return checked(length < 0 ? NULL : text);
}

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
	size_t doubled = *capacity ? 2 * *capacity : 4;

	*capacity = wanted > doubled ? wanted : doubled;
	return must_reallocarray(items, *capacity, size);
}
