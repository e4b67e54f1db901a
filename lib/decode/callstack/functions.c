#include "decode/callstack/functions.h"

struct functions functions_new(const struct shared_finder *finder)
{
	return (struct functions){
		.shared = *finder,
		.by_start = TABLE_OF(struct known_place),
		.recent = must_calloc(1 << RECENT_PLACE_BITS, sizeof(struct known_place)),
	};
}

void functions_free(struct functions *functions)
{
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
	const struct function_finder *finder = &functions->shared.finder;
	struct function found = {.image = image};

	pthread_mutex_lock(functions->shared.lock);
	if (!finder->function(finder->self, image, offset, &found.bounds))
		found.bounds = (struct function_bounds){.start = offset};
	/* No branch will show where such a stub ends, so it counts as its function. */
	if (found.bounds.runs_on)
		finder->function(finder->self, image, found.bounds.start + found.bounds.size,
				 &found.bounds);
	pthread_mutex_unlock(functions->shared.lock);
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
	return (struct known_place){{image, offset}, look_up(functions, image, offset)};
}

bool functions_land_at(const struct functions *functions, struct image *image, uint64_t site,
		       uint64_t offset)
{
	const struct function_finder *finder = &functions->shared.finder;
	bool answer;

	pthread_mutex_lock(functions->shared.lock);
	answer = finder->lands_at(finder->self, image, site, offset);
	pthread_mutex_unlock(functions->shared.lock);
	return answer;
}

static bool ask(const struct shared_finder *shared,
		bool (*question)(void *, struct image *, uint64_t), struct image *image,
		uint64_t offset)
{
	bool answer;

	pthread_mutex_lock(shared->lock);
	answer = question(shared->finder.self, image, offset);
	pthread_mutex_unlock(shared->lock);
	return answer;
}

bool functions_follow_call(const struct functions *functions, struct image *image, uint64_t offset)
{
	return ask(&functions->shared, functions->shared.finder.follows_call, image, offset);
}

bool functions_start_process(const struct functions *functions, struct image *image,
			     uint64_t offset)
{
	return ask(&functions->shared, functions->shared.finder.is_entry_point, image, offset);
}
