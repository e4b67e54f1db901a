/* Counts in hash tables, made one at a time. One thread fills a set of counters. */
#ifndef DECODE_COUNT_COUNTERS_H
#define DECODE_COUNT_COUNTERS_H

#include "base/table.h"
#include "decode/count/count.h"
#include "decode/element.h"

struct count_options {
	bool per_thread;
	/* Indirect branches get no target, and direct ones the start of the next range. */
	bool like_simpleperf;
	enum weight weight;
};

struct counters {
	struct count_options options;
	struct table ranges, branches; /* of struct count */
};

void counters_init(struct counters *counters, struct count_options options);
void counters_free(struct counters *counters);

/* Counts the elements that it gets. */
struct sink counters_sink(struct counters *counters);

/* For a trace stream of that sink, when ranges that it will not get have run: the first began at
 * `next`, or after something was skipped if that is NULL. */
void counters_end_branch(void *trace, const struct place *next);

/* To one of a set of counters' two tables. */
void counts_add(struct table *counts, const struct count *more);

struct count_source counters_counts(const struct counters *counters);

#endif
