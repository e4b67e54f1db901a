/* Numbers to and from text, and UTF-8. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TEXT_NUMBER_MAX = 20 };

/* Both need room for TEXT_NUMBER_MAX characters, add no prefix or NUL, and return the end. */
char *text_put_hex(char *out, uint64_t value);
char *text_put_decimal(char *out, uint64_t value);

/* False unless all of the text is one number that fits. */
bool text_to_hex(const char *text, size_t length, uint64_t *value); /* digits only */
bool text_to_decimal(const char *text, size_t length, uint64_t *value);
bool text_to_number(const char *text, uint64_t *value); /* decimal, or hex after 0x */

/* Writes 2 * size digits and a NUL. */
void text_from_bytes(char *out, const uint8_t *bytes, size_t size);

/* The size of the valid UTF-8 character at `text`, or 0. */
size_t text_utf8(const char *text, size_t length, uint32_t *character);
/* The same, but 0 for a character that could steer a terminal. */
size_t text_printable(const char *text, size_t length);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *text_base_name(const char *path);

/* The index of a name in a table, or -1. NULL entries match nothing. */
int text_index(const char *name, const char *const *names, size_t count);

/* Like strcmp(), with NULL before every text. */
int text_compare(const char *a, const char *b);
/* The lesser of two texts, or the one that is not NULL: a choice that does not depend on order. */
const char *text_least(const char *a, const char *b);

/* "812 bytes", "31.9 MB". */
struct size_text {
	char text[32];
};
struct size_text text_size(uint64_t bytes);

#endif
