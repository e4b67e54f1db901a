#include "maps.h"

#include <inttypes.h>
#include <string.h>

#include "log.h"

enum { MAX_MAPS = 1024 };

/* A map's index is its binary's number, so a forgotten one only becomes empty. */
static struct map {
	uint64_t start, end, offset;
	char *path;
} maps[MAX_MAPS];
static size_t map_count;
static intptr_t guest_base;

static void read_host_map(struct map *map, uint64_t host)
{
	FILE *list = fopen("/proc/self/maps", "r");
	char line[4352], path[4096];

	while (list && fgets(line, sizeof line, list)) {
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %*s %4095[^\n]",
			   &map->start, &map->end, &map->offset, path) == 4 &&
		    host >= map->start && host < map->end) {
			map->path = strdup(path);
			fclose(list);
			return;
		}
	}
	die("code runs from memory that no file backs");
}

static void add_map(uint32_t pid, uint64_t guest)
{
	if (map_count == MAX_MAPS)
		die("code runs from too many mappings");
	struct map *map = &maps[map_count++];

	read_host_map(map, guest + guest_base);
	map->start -= guest_base;
	map->end -= guest_base;
	log_text(LOG_MAP, pid, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %s", map->start, map->end,
		 map->offset, map->path);
}

uint64_t maps_locate(uint32_t pid, uint64_t guest, char *host)
{
	size_t i = 0;

	guest_base = (intptr_t)host - guest;
	while (i < map_count && (guest < maps[i].start || guest >= maps[i].end))
		i++;
	if (i == map_count)
		add_map(pid, guest);
	return i << 40 | (guest - maps[i].start + maps[i].offset);
}

bool maps_forget(uint64_t guest, uint64_t size)
{
	bool found = false;

	for (struct map *map = maps; map < maps + map_count; map++) {
		if (map->start < guest + size && guest < map->end) {
			map->start = map->end = 0;
			found = true;
		}
	}
	return found;
}

void *maps_host_address(uint64_t guest)
{
	return (void *)(guest + guest_base);
}

void maps_print_binaries(FILE *out)
{
	for (size_t i = 0; i < map_count; i++)
		fprintf(out, "P %zx %s\n", i, maps[i].path);
}
