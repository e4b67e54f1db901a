/* The options of the source-level formats. */
#ifndef AGGREGATE_AUTOFDO_OPTIONS_H
#define AGGREGATE_AUTOFDO_OPTIONS_H

#include "base/cli.h"

/* How the counts of a line's instructions become the line's count. */
enum line_count { LINE_COUNT_STATEMENT, LINE_COUNT_MAX };

struct source_options {
	enum line_count line_count;
	uint64_t context_ppm;
	uint64_t gcc_version;  /* 0 for that of the binary */
	double min_attributed; /* percent */
	bool gcc_discriminators, merge_builds;
	struct cli_list source_maps; /* OLD=NEW */
};

struct cli_group source_cli(struct source_options *options);

#endif
