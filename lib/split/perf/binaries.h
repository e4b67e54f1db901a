/* What a recording says of the files that it maps: build ids, layouts and symbols. */
#ifndef SPLIT_PERF_BINARIES_H
#define SPLIT_PERF_BINARIES_H

#include "base/names.h"
#include "split/perf/features.h"

#define PERF_NO_OFFSET UINT64_MAX

/* simpleperf's numbers. */
enum perf_file_type {
	PERF_FILE_KERNEL,
	PERF_FILE_MODULE,
	PERF_FILE_ELF,
	PERF_FILE_DEX,
	PERF_FILE_SYMBOL_MAP,
	PERF_FILE_UNKNOWN,
};

struct perf_binary {
	uint32_t key; /* the path */
	uint32_t build_id;
	bool shares_id;	  /* with another module: a recorder's fault, so it identifies neither */
	bool several_ids; /* the path named different files during the recording */

	enum perf_file_type type;
	uint64_t min_vaddr;
	uint64_t offset; /* of min_vaddr: in an ELF file, or from the start of a module's map */

	/* From its first executable map. */
	bool mapped, jit;
	uint64_t map_addr, map_size, map_offset;
};

struct perf_symbol {
	uint32_t binary; /* an index in the table */
	uint32_t size;
	uint64_t vaddr;
	const char *name;
};

/* Start with perf_binaries_new(). Paths and build ids are numbers in `names`. */
struct perf_binaries {
	struct names names;
	struct table table;
	struct table kernel_ids; /* the first of the kernel and its modules to have each */
	VEC(struct perf_symbol) symbols;
	struct arena symbol_names;
	struct buffer kallsyms;
};

struct perf_binaries perf_binaries_new(void);
void perf_binaries_free(struct perf_binaries *binaries);

struct perf_binary *perf_binaries_add(struct perf_binaries *binaries, const char *path);
bool perf_path_is_module(const char *path);

/* The number of the id's hex text; 0 if it is all zeros. */
uint32_t perf_binaries_intern_id(struct perf_binaries *binaries, const uint8_t *id, size_t size);

/* Returns the binary, or NULL if the entry has no id or is a guest's. */
const struct perf_binary *perf_binaries_read_build_id(struct perf_binaries *binaries, uint16_t misc,
						      struct cursor *body);
/* The features with build ids, and simpleperf's FILE and FILE2. */
int perf_binaries_read_features(struct perf_binaries *binaries,
				const struct perf_features *features, struct error *error);

#endif
