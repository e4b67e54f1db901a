/* The vector loops behind base64.h. Each handles a prefix, returns how much of its input that
 * was, and leaves the rest to the scalar code. Call them only when simd_enabled(). */
#ifndef BASE_BASE64_VECTOR_H
#define BASE_BASE64_VECTOR_H

#include <stddef.h>
#include <stdint.h>

#include "base/simd.h"

enum { BASE64_DIGITS = 64 };

extern const char base64_alphabet[BASE64_DIGITS + 1];

/* For each character, its value plus one; 0 outside the alphabet. */
extern const uint8_t base64_values[256];

#ifdef SIMD_FUNCTION
size_t base64_vector_encode(char *text, const uint8_t *bytes, size_t size);

/* These two stop at or before the first character outside the alphabet, '=' included. */
size_t base64_vector_decode(uint8_t *bytes, const char *text, size_t length);
size_t base64_vector_span(const char *text, size_t length);
#endif

#endif
