#include "aggregate/autofdo/source_map.h"

#include "base/memory.h"
#include "base/text.h"

/* OLD is whole directories. An empty one, or ".", stands for the start of a relative path. */
static char *apply_map(const char *map, const char *path)
{
	const char *replacement = strchr(map, '=') + 1;
	size_t length = replacement - 1 - map;

	while (length > 1 && map[length - 1] == '/')
		length--;
	if (length >= 2 && text_starts_with(map, "./"))
		map += 2, length -= 2;
	if (length == 1 && *map == '.')
		length = 0;
	if (length ? strncmp(path, map, length) || (path[length] != '/' && map[length - 1] != '/')
		   : *path == '/')
		return NULL;
	path += length + (path[length] == '/');
	return must_asprintf("%s%s%s", replacement,
			     !*replacement || text_ends_with(replacement, "/") ? "" : "/", path);
}

char *source_map_path(const struct source_options *options, const char *path)
{
	char *mapped = NULL;

	for (size_t i = 0; i < options->source_maps.count && !mapped; i++)
		mapped = apply_map(options->source_maps.items[i], path);
	return mapped ? mapped : must_strdup(path);
}

const char *source_map_shared(const struct source_options *options, struct table *known,
			      struct names *names, const char *path)
{
	struct mapped_path *entry = table_add(known, (const void *)&path, NULL);

	if (!entry->path) {
		char *mapped = source_map_path(options, path);

		entry->path = names_share(names, mapped);
		free(mapped);
	}
	return entry->path;
}
