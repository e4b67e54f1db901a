/* The options of fdo-aggregate. */
#ifndef AGGREGATE_OPTIONS_H
#define AGGREGATE_OPTIONS_H

#include "aggregate/autofdo/options.h"
#include "aggregate/profile/format.h"
#include "record/stream.h"

enum view_weight { WEIGHT_PERIOD, WEIGHT_COUNT };
enum view_unnamed { UNNAMED_ADDRESS, UNNAMED_BINARY, UNNAMED_UNKNOWN };
enum view_marks { MARK_KERNEL = 1 << 0, MARK_JIT = 1 << 1, MARK_INLINE = 1 << 2 };

/* For the formats that people look at. */
struct view_options {
	const char *event; /* by the time that a format writes, NULL only for trace */
	enum view_weight weight;
	enum view_unnamed unnamed;
	unsigned marks;
	bool thread_names, hide_art, mangled;
	uint64_t rows;
	const char *title;
};

struct binary_pattern {
	const char *text; /* NULL if none was given */
	regex_t compiled;
};

struct aggregate_options {
	const struct format *format;
	struct binary_pattern binary;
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
