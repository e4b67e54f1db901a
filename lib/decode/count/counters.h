/* Counts in hash tables, made one at a time. One thread fills a census. */
#ifndef DECODE_COUNT_COUNTERS_H
#define DECODE_COUNT_COUNTERS_H

#include "base/table.h"
#include "decode/count/count.h"
#include "decode/element.h"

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

struct count_source census_counts(const struct census *census);

#endif
