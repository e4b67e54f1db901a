#include "aggregate/needs.h"

static void print_need(const char *stage, const char *options)
{
	if (options)
		printf("%s %s\n", stage, options);
}

void needs_print(const struct aggregate_options *options)
{
	const struct format *format = options->format;
	const struct format_needs *needs = &format->needs;

	print_need("perf-split", needs->split);
	print_need("etm-decode", needs->decode);
	print_need("va-resolve", needs->resolve);
	/* Only a format that streams minds the order of samples. */
	if (!format->streamer)
		print_need("perf-split", "--sum-samples");
	if (format->keeps & KEEP_SAMPLES && !format->partial)
		print_need("etm-decode", "--no-estimates");
	print_need("va-resolve", "--number-frames");
}
