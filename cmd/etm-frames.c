/* etm-frames: CoreSight frames to one stream of bytes for each trace unit. */
#include "frames/stage.h"

#include <unistd.h>

int main(int argc, char **argv)
{
	struct stream_options framing = {0};
	const struct cli_group groups[] = {stream_cli(&framing)};
	const struct cli cli = {
		.name = "etm-frames",
		.summary = "Turns the aux records on stdin into trace records, one stream for each "
			   "trace unit.",
		.groups = groups,
		.group_count = COUNT_OF(groups),
	};
	struct error error;

	cli_parse(&cli, argc, argv);
	return cli_finish(
		stream_filter(&frame_stage, NULL, framing, STDIN_FILENO, STDOUT_FILENO, &error),
		&error);
}
