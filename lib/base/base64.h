/* Base64 with padding (RFC 4648), vectorised. Every function is thread-safe. */
#ifndef BASE_BASE64_H
#define BASE_BASE64_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

size_t base64_encoded_size(size_t size);

/* Writes base64_encoded_size(size) characters, with no NUL, and returns that length. */
size_t base64_encode(char *text, const uint8_t *bytes, size_t size);

/* `bytes` has room for length / 4 * 3 + 3. False if the text is not whole groups of four
 * characters of the alphabet, with padding only at its end. */
bool base64_decode(uint8_t *bytes, size_t *size, const char *text, size_t length);

/* Whether base64_decode() would succeed, for less work. */
bool base64_is_valid(const char *text, size_t length);

#endif
