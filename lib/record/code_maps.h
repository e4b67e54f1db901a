/* The `probes` and `blocks` records of one image. */
#ifndef RECORD_CODE_MAPS_H
#define RECORD_CODE_MAPS_H

#include "record/blocks.h"
#include "record/probes.h"

struct probes_entry {
	struct {
		uint64_t start;
		const char *name;
	} key;
	struct probed_function function;
};

struct blocks_entry {
	uint64_t key; /* the start */
	struct block_range range;
};

struct code_maps {
	struct names names;
	struct table probes; /* struct probes_entry */
	struct table blocks; /* struct blocks_entry */
	bool unsorted;
};

struct code_maps code_maps_empty(void);
void code_maps_free(struct code_maps *maps);

/* Takes a `probes` or a `blocks` record. Duplicates collapse. */
int code_maps_add(struct code_maps *maps, const struct record *record, struct error *error);

/* Puts both tables in order of start. */
void code_maps_sort(struct code_maps *maps);

/* Everything, sorted. */
void code_maps_write(struct code_maps *maps, uint64_t image, struct writer *writer);

#endif
