/* The rows of top's tables, by one rule for counts, stacks and samples. */
#ifndef AGGREGATE_FORMAT_TOP_ROWS_H
#define AGGREGATE_FORMAT_TOP_ROWS_H

#include "aggregate/format/namer.h"

struct top_row {
	struct {
		const char *name;
		const char *where; /* or NULL */
		uint64_t line;	   /* or 0 */
	} key;
	uint64_t own, with_callees;
	uint64_t instructions; /* its own */
	uint64_t before;       /* its own weight in the profile of --diff */
};

enum top_table {
	TOP_PROCESSES,
	TOP_THREADS,
	TOP_BINARIES,
	TOP_FUNCTIONS,
	TOP_LINES,
	TOP_BLOCKS, /* code that has neither a symbol nor bounds */
	TOP_TABLES,
};

struct top {
	const struct format_job *job;
	struct namer *namer;
	const char *measure;
	uint64_t total, unnamed;
	bool has_callees;
	struct buffer summary; /* lines that say what the weights are */
	struct table tables[TOP_TABLES];
};

/* Free it after a failure too. */
int top_gather(struct top *top, const struct format_job *job, struct namer *namer,
	       struct error *error);
void top_free(struct top *top);

void top_add(struct table *rows, struct top_row like);

#endif
