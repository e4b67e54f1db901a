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
	/* So that the stacks in a window of --time have their true callers. */
	if (format->keeps & KEEP_CALLS || (needs->decode && strstr(needs->decode, "--stacks")))
		print_need("perf-split", "--keep-earlier-trace");
	print_need("etm-decode", needs->decode);
	if (options->view.weight == BY_CYCLES || options->view.weight == BY_TIME)
		print_need("etm-decode",
			   options->view.weight == BY_CYCLES ? "--weight cycles" : "--weight time");
	print_need("va-resolve", needs->resolve);
	if (needs->resolve && strstr(needs->resolve, "--lines"))
		print_need("va-resolve", "--sparse-lines");
	/* Only a format that streams minds the order of samples. */
	if (!format->streamer)
		print_need("perf-split", "--sum-samples");
	if (format->keeps & KEEP_SAMPLES && !format->partial)
		print_need("etm-decode", "--no-estimates");
	print_need("va-resolve", "--number-frames");
}
