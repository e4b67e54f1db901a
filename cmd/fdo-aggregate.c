#include "aggregate/needs.h"
#include "aggregate/stage.h"

int main(int argc, char **argv)
{
	struct aggregate_options options;
	struct cli_list inputs = aggregate_parse(&options, argc, argv);
	struct error error;
	int status = 0;

	if (options.needs)
		needs_print(&options);
	else
		status = aggregate_run(&options, &inputs, &error);
	aggregate_options_free(&options);
	return cli_finish(status, &error);
}
