/* The options of the formats that people look at. */
#ifndef AGGREGATE_FORMAT_VIEW_OPTIONS_H
#define AGGREGATE_FORMAT_VIEW_OPTIONS_H

#include "base/cli.h"
#include "record/weight.h"

#include <regex.h>

enum view_weight {
	BY_DEFAULT,
	BY_PERIOD,
	BY_COUNT,
	BY_INSTRUCTIONS,
	BY_CYCLES,
	BY_TIME,
	BY_LATENCY
};
enum view_unnamed { UNNAMED_ADDRESS, UNNAMED_BINARY, UNNAMED_UNKNOWN };
enum view_marks { MARK_KERNEL = 1 << 0, MARK_JIT = 1 << 1, MARK_INLINE = 1 << 2 };
enum view_names { NAMES_FIT, NAMES_SHORT, NAMES_FULL };

struct pattern {
	const char *text; /* NULL if none was given */
	regex_t compiled;
};

/* For a CLI_CUSTOM option whose value is a struct pattern. */
int pattern_parse(void *value, const char *text, struct error *error);
void pattern_free(struct pattern *pattern);

struct duration {
	uint64_t amount;
	bool is_time; /* it was given with a unit, and is in nanoseconds */
};

struct view_options {
	const char *event; /* by the time that a format writes, NULL only for trace */
	enum view_weight weight;
	enum view_unnamed unnamed;
	enum view_names names;
	unsigned marks;
	bool thread_names, per_thread, hide_art, mangled, inlined, normalize;
	uint64_t rows, last;
	const char *title, *diff;
	struct pattern function;
	uint64_t slowest, max_depth; /* 0 for no limit */
	struct duration min_duration;
};

/* What --weight means for trace. */
static inline enum weight view_trace_weight(const struct view_options *options)
{
	return options->weight == BY_CYCLES ? WEIGHT_CYCLES
	       : options->weight == BY_TIME ? WEIGHT_TIME
					    : WEIGHT_INSTRUCTIONS;
}

struct view_options view_default_options(void);
struct cli_group view_cli(struct view_options *options);

#endif
