/* va-resolve: paths, link-time addresses, symbols and source lines for offsets and samples. */
#include "resolve/stage.h"

#include <unistd.h>

int main(int argc, char **argv)
{
	struct resolve_options options = {0};
	const struct cli_group groups[] = {image_cli(&options.images), resolve_cli(&options),
					   stream_cli(&options.framing)};
	const struct cli cli = {
		.name = "va-resolve",
		.summary = "Adds paths, link-time addresses, symbols and source lines to the "
			   "records on stdin.",
		.groups = groups,
		.group_count = COUNT_OF(groups),
	};
	struct error error;

	cli_parse(&cli, argc, argv);
	image_options_check(&options.images);
	return cli_finish(resolve_streams(&options, STDIN_FILENO, STDOUT_FILENO, &error), &error);
}
