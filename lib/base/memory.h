/* Allocation that ends the program with a message when memory runs out, and growing arrays. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include "base/error.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define NEVER_NULL __attribute__((returns_nonnull))

void *must_malloc(size_t size) NEVER_NULL;
void *must_calloc(size_t count, size_t size) NEVER_NULL;
void *must_reallocarray(void *old, size_t count, size_t size) NEVER_NULL;
void *must_memdup(const void *bytes, size_t size) NEVER_NULL;
char *must_strndup(const char *text, size_t length) NEVER_NULL;
char *must_asprintf(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
/* NULL stays NULL. */
char *must_strdup(const char *text);

/* A zeroed VEC is empty. Pushing may move the items. */
#define VEC(type)                                                                                  \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t size) NEVER_NULL;

/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */
/* Room for `more` items after the last. */
#define VEC_RESERVE(vec, more)                                                                     \
	((vec)->capacity - (vec)->count >= (more)                                                  \
		 ? (void)0                                                                         \
		 : (void)((vec)->items = vec_grow((void *)(vec)->items, &(vec)->capacity,          \
						  (vec)->count + (more), sizeof *(vec)->items)))
#define VEC_PUSH(vec, ...)                                                                         \
	do {                                                                                       \
		VEC_RESERVE(vec, 1);                                                               \
		(vec)->items[(vec)->count] = (__VA_ARGS__);                                        \
		(vec)->count++;                                                                    \
	} while (0)
#define VEC_SORT(vec, compare)                                                                     \
	((vec)->count ? qsort((void *)(vec)->items, (vec)->count, sizeof *(vec)->items, compare)   \
		      : (void)0)
/* NOLINTEND(bugprone-sizeof-expression) */
#define VEC_FREE(vec)                                                                              \
	(free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
/* Declares `item`, a pointer to each in turn. */
#define VEC_EACH(item, vec)                                                                        \
	for (__typeof__((vec)->items + 0)(item) = (vec)->items;                                    \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#endif
