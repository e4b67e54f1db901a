/* The functions that a trace has entered, each known once. */
#ifndef STACK_FUNCTIONS_H
#define STACK_FUNCTIONS_H

#include "base/arena.h"
#include "base/table.h"
#include "stack/layout.h"

/* Code with no known bounds is a function of size 0 at the place where it was met. */
struct function {
	struct image *image;
	struct function_bounds bounds;
};

struct functions {
	struct layout layout;
	struct table by_place, by_start;
	struct arena arena;
};

struct functions functions_new(const struct layout *layout);
void functions_free(struct functions *functions);

/* The result lasts until functions_free(). */
const struct function *functions_at(struct functions *functions, struct image *image,
				    uint64_t offset);

#endif
