/* etm-decode: each trace unit's bytes to counts of the code that ran. */
#include "decode/stage.h"
#include "image/symbol/lists.h"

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
	if (options.kallsyms &&
	    !(options.kernel_symbols = symbol_list_read_kallsyms(options.kallsyms, &error)))
		status = -1;
	else
		status = stream_filter(&decode_stage, &options, framing, STDIN_FILENO,
				       STDOUT_FILENO, &error);
	symbol_table_free(options.kernel_symbols);
	selection_free(&options.selection);
	return cli_finish(status, &error);
}
