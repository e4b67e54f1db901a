/* Counts of ranges and branches in file offsets. One thread fills a census. */
#ifndef COUNT_CENSUS_H
#define COUNT_CENSUS_H

#include "base/table.h"
#include "count/catalog.h"
#include "strand/element.h"

/* A range or a branch. */
struct count {
	struct {
		uint64_t offset;
		uint64_t other; /* bytes to a range's last instruction, or a branch's target */
		struct image *image, *to_image;
		int32_t pid, tid;
		uint64_t detail; /* a range's instructions, or a branch's kind */
	} key;
	uint64_t count, not_taken;
};

struct census_options {
	bool per_thread;
	/* Indirect branches get no target, and direct ones the start of the next range. */
	bool like_simpleperf;
};

struct census {
	struct census_options options;
	struct table ranges, branches; /* of struct count */
};

void census_init(struct census *census, struct census_options options);
void census_free(struct census *census);

/* Counts the elements that it gets. */
struct sink census_sink(struct census *census);

/* To one of a census's two tables. */
void counts_add(struct table *counts, const struct count *more);
void census_merge(struct census *into, const struct census *from);

/* By image and offset. */
void census_write(const struct census *census, struct catalog *catalog);

#endif
