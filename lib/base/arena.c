#include "base/arena.h"

#include "base/memory.h"
#include "base/number.h"

enum { FIRST_BLOCK = 1024, LARGEST_BLOCK = 1 << 20 };

struct arena_block {
	struct arena_block *older;
	size_t size;
	char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->newest;

	size = add_saturating(size, 7) & ~(size_t)7;
	if (!block || block->size - arena->used < size) {
		size_t usual = block ? min_u64(2 * block->size, LARGEST_BLOCK) : FIRST_BLOCK;
		size_t room = max_u64(size, usual);

		block = must_malloc(add_saturating(room, sizeof *block));
		block->older = arena->newest;
		block->size = room;
		*arena = (struct arena){block, 0};
	}
	arena->used += size;
	return block->bytes + arena->used - size;
}

char *arena_text(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);

	if (length)
		memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

void arena_reset(struct arena *arena)
{
	while (arena->newest && arena->newest->older) {
		struct arena_block *block = arena->newest->older;

		arena->newest->older = block->older;
		free(block);
	}
	arena->used = 0;
}

void arena_free(struct arena *arena)
{
	arena_reset(arena);
	free(arena->newest);
	arena->newest = NULL;
}
