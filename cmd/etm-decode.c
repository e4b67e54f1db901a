/* etm-decode: each trace unit's bytes to counts of the code that ran. */
#include "decode/stage.h"

#include <unistd.h>

int main(int argc, char **argv)
{
	struct decode_options options = decode_default_options();
	struct stream_options framing = {0};
	const struct cli_group groups[] = {image_cli(&options.images), decode_cli(&options),
					   selection_cli(&options.selection), stream_cli(&framing)};
	const struct cli cli = {
		.name = "etm-decode",
		.summary =
			"Follows the trace records on stdin through the code, and writes counted "
			"ranges and branches.",
		.groups = groups,
		.group_count = COUNT_OF(groups),
	};
	struct error error;
	int status;

	cli_parse(&cli, argc, argv);
	decode_check_options(&options);
	image_options_check(&options.images);
	status = stream_filter(&decode_stage, &options, framing, STDIN_FILENO, STDOUT_FILENO,
			       &error);
	selection_free(&options.selection);
	return cli_finish(status, &error);
}
