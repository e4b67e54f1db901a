#include "decode/callstack/functions.h"

struct functions functions_new(const struct function_finder *finder)
{
	return (struct functions){
		.finder = *finder,
		.by_place = TABLE_OF(struct known_place),
		.by_start = TABLE_OF(struct known_place),
		.recent = must_calloc(1 << RECENT_PLACE_BITS, sizeof(struct known_place)),
	};
}

void functions_free(struct functions *functions)
{
	if (functions->finder.close)
		functions->finder.close(functions->finder.self);
	table_free(&functions->by_place);
	table_free(&functions->by_start);
	free(functions->recent);
	arena_free(&functions->arena);
}

static struct known_place *place_in(struct table *table, struct image *image, uint64_t offset)
{
	struct known_place wanted = {.key = {image, offset}};

	return table_add(table, &wanted.key, NULL);
}

static struct function *look_up(struct functions *functions, struct image *image, uint64_t offset)
{
	struct function found = {.image = image};

	if (!functions->finder.function(functions->finder.self, image, offset, &found.bounds))
		found.bounds = (struct function_bounds){.start = offset};
	struct known_place *start = place_in(&functions->by_start, image, found.bounds.start);

	if (!start->function) {
		start->function = arena_alloc(&functions->arena, sizeof found);
		*start->function = found;
	}
	return start->function;
}

struct known_place functions_search(struct functions *functions, struct image *image,
				    uint64_t offset)
{
	struct known_place *place = place_in(&functions->by_place, image, offset);

	if (!place->function)
		place->function = look_up(functions, image, offset);
	return *place;
}
