#include "split/containers.h"

const struct container *const containers[] = {
	NULL,
};

struct cli_group containers_cli(void)
{
	static const struct cli_option none[] = {{0}};

	return (struct cli_group){none, NULL};
}
