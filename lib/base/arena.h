/* Many small allocations that never move and are freed together. A zeroed arena is empty. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

struct arena {
	struct arena_block *newest;
	size_t used;
};

void *arena_alloc(struct arena *arena, size_t size); /* aligned to 8; not zeroed */
char *arena_text(struct arena *arena, const char *text, size_t length); /* adds a NUL */
/* Forgets the contents and keeps some room. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
