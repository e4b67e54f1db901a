#include "aggregate/needs.h"

static void print_need(const char *stage, const char *options)
{
	if (options)
		printf("%s %s\n", stage, options);
}

void needs_print(const struct aggregate_options *options)
{
	const struct format_needs *needs = &options->format->needs;

	print_need("perf-split", needs->split);
	print_need("etm-decode", needs->decode);
	print_need("va-resolve", needs->resolve);
}
