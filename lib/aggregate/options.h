/* The options of fdo-aggregate. */
#ifndef AGGREGATE_OPTIONS_H
#define AGGREGATE_OPTIONS_H

#include "aggregate/autofdo/options.h"
#include "aggregate/format/view_options.h"
#include "aggregate/profile/format.h"
#include "record/stream.h"

struct aggregate_options {
	const struct format *format;
	struct pattern binary;
	const char *output, *output_dir;
	bool allow_empty, needs;
	struct stream_options stream;
	struct view_options view;
	struct source_options source;
};

/* Returns the operands, or exits as cli_parse() does. */
struct cli_list aggregate_parse(struct aggregate_options *options, int argc, char **argv);
void aggregate_options_free(struct aggregate_options *options);

#endif
