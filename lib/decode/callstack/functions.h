/* The functions that a trace has entered, each known once. */
#ifndef DECODE_CALLSTACK_FUNCTIONS_H
#define DECODE_CALLSTACK_FUNCTIONS_H

#include "base/arena.h"
#include "base/table.h"
#include "image/function_bounds.h"

/* Code with no known bounds is a function of size 0 at the place where it was met. */
struct function {
	struct image *image;
	struct function_bounds bounds;
};

struct known_place {
	struct {
		struct image *image;
		uint64_t offset;
	} key;
	struct function *function;
};

enum { RECENT_PLACE_BITS = 13 };

struct functions {
	struct function_finder finder;
	struct table by_place, by_start;
	struct known_place *recent; /* copies, by a hash of the offset */
	struct arena arena;
};

struct functions functions_new(const struct function_finder *finder);
void functions_free(struct functions *functions);

struct known_place functions_search(struct functions *functions, struct image *image,
				    uint64_t offset);

/* The result lasts until functions_free(). */
static inline const struct function *functions_at(struct functions *functions, struct image *image,
						  uint64_t offset)
{
	struct known_place *recent = &functions->recent[hash_word(offset, RECENT_PLACE_BITS)];

	if (recent->key.offset != offset || recent->key.image != image)
		*recent = functions_search(functions, image, offset);
	return recent->function;
}

#endif
