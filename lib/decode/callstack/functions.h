/* The functions that a trace has entered, each known once, for one of the decoder's threads. */
#ifndef DECODE_CALLSTACK_FUNCTIONS_H
#define DECODE_CALLSTACK_FUNCTIONS_H

#include "base/arena.h"
#include "base/table.h"
#include "image/function_bounds.h"

#include <pthread.h>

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

/* A finder that all threads use, and the lock that they hold meanwhile. */
struct shared_finder {
	struct function_finder finder;
	pthread_mutex_t *lock;
};

struct functions {
	struct shared_finder shared;
	struct table by_start;
	struct known_place *recent; /* by a hash of the offset */
	struct arena arena;
};

struct functions functions_new(const struct shared_finder *finder);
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

static inline bool function_holds(const struct function *function, const struct image *image,
				  uint64_t offset)
{
	return function->image == image && offset - function->bounds.start < function->bounds.size;
}

/* As in struct function_finder. */
bool functions_land_at(const struct functions *functions, struct image *image, uint64_t site,
		       uint64_t offset);
bool functions_follow_call(const struct functions *functions, struct image *image, uint64_t offset);
bool functions_start_process(const struct functions *functions, struct image *image,
			     uint64_t offset);

#endif
