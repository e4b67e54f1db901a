#include "split/containers.h"

#include "split/branch_list.h"
#include "split/perf/perf.h"
#include "split/perfetto/perfetto.h"
#include "split/snapshot/bare.h"
#include "split/snapshot/snapshot.h"

const struct container *const containers[] = {
	&bare_container, /* chosen by option, whatever the content */
	&perf_container,
	&snapshot_container,
	&branchlist_container,
	&perfetto_container, /* last, as it has no magic */
	NULL,
};

struct cli_group containers_cli(void)
{
	return bare_cli();
}
