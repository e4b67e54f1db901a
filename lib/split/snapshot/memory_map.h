/* The dumps that hold a capture's code, and the mmap records that show them to each core. */
#ifndef SPLIT_SNAPSHOT_MEMORY_MAP_H
#define SPLIT_SNAPSHOT_MEMORY_MAP_H

#include "split/input/input.h"

enum { DUMP_LIMIT = 16384 }; /* different dumps in one snapshot */

/* Zeroed, it is empty. */
struct memory_map {
	struct table dumps;
	VEC(struct dump_use {
		uint32_t dump;
		int32_t core;
	})
	uses;
	struct names paths;
	bool overlapping; /* set by memory_map_write() */
};

struct dump {
	const char *path;
	uint64_t addr, offset;
	uint64_t size; /* 0: to the end of the file */
	bool segment;  /* of an ELF file, which has symbols; otherwise plain bytes */
};

/* A file that is missing is remarked on; --symfs may still find it. */
int memory_map_add(struct memory_map *map, int32_t core, struct dump dump, struct error *error);

/* Adds a file at `addr`: an ELF file's executable segments, with its first segment there, or all
 * of any other. */
int memory_map_add_image(struct memory_map *map, const char *path, uint64_t addr,
			 struct error *error);

void memory_map_write(struct memory_map *map, int32_t core_count, struct input *input);

/* After that, the process whose maps a core sees. The core may be -1. */
int32_t memory_map_pid(const struct memory_map *map, int32_t core);

void memory_map_free(struct memory_map *map);

#endif
