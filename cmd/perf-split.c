#include "split/containers.h"
#include "split/stage.h"

#include <unistd.h>

static const struct cli_option own_options[] = {
	CLI_OPTION(struct split_options, info, CLI_FLAG, "info", NULL,
		   "print what each recording holds and which binaries it needs"),
	CLI_OPTION(struct split_options, strict, CLI_FLAG, "strict", NULL,
		   "fail if the recording has any gap"),
	CLI_OPTION(struct split_options, every, CLI_CUSTOM, "every", "SECONDS",
		   "start a new window after this much of the recording's time",
		   .parse = selection_parse_seconds),
	CLI_OPTION(struct split_options, sum_samples, CLI_FLAG, "sum-samples", NULL,
		   "write one record for equal samples, which loses their order"),
	CLI_OPTION(struct split_options, keep_earlier_trace, CLI_FLAG, "keep-earlier-trace", NULL,
		   "keep the trace from before --time, from which stacks get their callers"),
	{0},
};

int main(int argc, char **argv)
{
	static struct split_options options;
	const struct cli_group groups[] = {
		{own_options, &options}, selection_cli(&options.selection), containers_cli()};
	const struct cli cli = {.name = "perf-split",
				.operands = "[RECORDING...]",
				.summary = "Turn recordings into records: perf.data, snapshots, "
					   "branch lists, Perfetto.\n"
					   "With no RECORDING, or with -, read standard input.",
				.groups = groups,
				.group_count = COUNT_OF(groups)};
	struct cli_list paths = cli_parse(&cli, argc, argv);
	struct writer *out = writer_new(STDOUT_FILENO);
	struct error error;
	int result;

	if (options.every && paths.count > 1)
		cli_usage_error("--every takes one recording, since each has its own clock");
	result = split_recording(paths.count ? paths.items[0] : NULL, &options, out, &error);
	for (size_t i = 1; i < paths.count && !result; i++)
		result = split_recording(paths.items[i], &options, out, &error);
	writer_free(out);
	selection_free(&options.selection);
	return cli_finish(result, &error);
}
