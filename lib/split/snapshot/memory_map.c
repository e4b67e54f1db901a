/* Snapshots often list shared memory under one core only, so every core sees every dump. Only where
 * dumps overlap does each core need a process of its own, in which its own dumps come first. */
#include "split/snapshot/memory_map.h"

#include "base/file.h"
#include "base/number.h"
#include "base/search.h"

#include <gelf.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SHARED_PID = 1 };

struct placed_dump {
	struct {
		uint64_t addr, size, offset, path; /* sorted by `addr`, which must be first */
	} key;
	bool found, segment;
};

int memory_map_add(struct memory_map *map, int32_t core, struct dump dump, struct error *error)
{
	/* One name for a file, so that snapshots which share it share their counts. */
	char *real_path = realpath(dump.path, NULL);
	const char *path = real_path ? real_path : dump.path;
	bool first_dso = !names_find(&map->paths, path);
	struct stat status;
	struct placed_dump placed = {
		.key = {dump.addr, dump.size, dump.offset, names_intern(&map->paths, path)},
		.found = stat(path, &status) == 0 && S_ISREG(status.st_mode),
		.segment = dump.segment};

	free(real_path);
	if (placed.found) {
		uint64_t rest = max_u64((uint64_t)status.st_size, dump.offset) - dump.offset;

		placed.key.size = dump.size ? min_u64(dump.size, rest) : rest;
		if (placed.key.size < dump.size && first_dso)
			remark("%s: the dump is shorter than its stated length", dump.path);
	} else if (first_dso) {
		remark("%s: the dump is missing, so the code at 0x%" PRIx64 " is unknown",
		       dump.path, dump.addr);
	}
	if (!placed.key.size)
		return 0;
	if (placed.key.size - 1 > UINT64_MAX - max_u64(dump.addr, dump.offset))
		return error_set(error, "the dump runs past the end of memory");
	if (!map->dumps.count)
		map->dumps = TABLE_OF(struct placed_dump);

	struct placed_dump *entry = table_add(&map->dumps, &placed.key, NULL);

	*entry = placed;
	VEC_PUSH(&map->uses, (struct dump_use){(uint32_t)table_index(&map->dumps, entry), core});
	if (map->dumps.count > DUMP_LIMIT)
		return error_set(error, "more than the limit of %d dumps", DUMP_LIMIT);
	return 0;
}

static int add_segments(struct memory_map *map, Elf *elf, const char *path, uint64_t addr,
			struct error *error)
{
	size_t count = 0;
	size_t uses = map->uses.count;
	uint64_t base = UINT64_MAX;
	GElf_Phdr header;

	elf_getphdrnum(elf, &count);
	for (int i = 0; (size_t)i < count && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		base = min_u64(base, header.p_vaddr);

		struct dump dump = {path, addr + (header.p_vaddr - base), header.p_offset,
				    header.p_filesz, true};

		if (header.p_flags & PF_X && dump.size && memory_map_add(map, 0, dump, error))
			return -1;
	}
	return map->uses.count > uses ? 0 : error_set(error, "%s: no executable segment", path);
}

int memory_map_add_image(struct memory_map *map, const char *path, uint64_t addr,
			 struct error *error)
{
	int fd = file_open(path, NULL, error);
	Elf *elf;
	int result;

	if (fd < 0)
		return -1;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	result = elf_kind(elf) == ELF_K_ELF
			 ? add_segments(map, elf, path, addr, error)
			 : memory_map_add(map, 0, (struct dump){.path = path, .addr = addr}, error);
	elf_end(elf);
	close(fd);
	return result;
}

/* Two parts of one file, each in its place, agree wherever they meet. */
static bool find_overlap(const struct memory_map *map)
{
	size_t count = map->dumps.count;
	struct placed_dump *sorted = must_memdup(map->dumps.entries, count * sizeof *sorted);
	const struct placed_dump *widest = sorted;
	bool found = false;

	qsort(sorted, count, sizeof *sorted, compare_leading_u64);
	for (const struct placed_dump *dump = sorted + 1; dump < sorted + count && !found; dump++) {
		uint64_t distance = dump->key.addr - widest->key.addr;

		found = distance < widest->key.size &&
			(dump->key.path != widest->key.path ||
			 dump->key.offset - widest->key.offset != distance);
		if (distance + dump->key.size >= widest->key.size)
			widest = dump;
		if (found)
			remark("dumps overlap at 0x%" PRIx64
			       ": each core uses its own, and of those the first",
			       dump->key.addr);
	}
	free(sorted);
	return found;
}

static void write_dump(const struct memory_map *map, size_t index, int32_t pid, struct input *input)
{
	const struct placed_dump *dump = table_at(&map->dumps, index);
	const char *path = names_text(&map->paths, (uint32_t)dump->key.path);

	input_mmap(input, &(struct mapping){.pid = pid,
					    .addr = dump->key.addr,
					    .size = dump->key.size,
					    .offset = dump->key.offset,
					    .path = path,
					    .kind = dump->segment ? NULL : "memory",
					    .file = dump->found ? path : NULL});
}

/* Backwards, since a later map hides an earlier one. */
static void write_process(const struct memory_map *map, int32_t core, struct input *input)
{
	int32_t pid = memory_map_pid(map, core);

	for (size_t i = map->dumps.count; i--;)
		write_dump(map, i, pid, input);
	for (size_t i = map->uses.count; i--;)
		if (core >= 0 && map->uses.items[i].core == core)
			write_dump(map, map->uses.items[i].dump, pid, input);
}

void memory_map_write(struct memory_map *map, int32_t core_count, struct input *input)
{
	map->overlapping = map->dumps.count && find_overlap(map);
	write_process(map, -1, input);
	for (int32_t core = 0; map->overlapping && core < core_count; core++)
		write_process(map, core, input);
}

int32_t memory_map_pid(const struct memory_map *map, int32_t core)
{
	return map->overlapping ? SHARED_PID + 1 + core : SHARED_PID;
}

void memory_map_free(struct memory_map *map)
{
	table_free(&map->dumps);
	VEC_FREE(&map->uses);
	names_free(&map->paths);
}
