#include "split/containers.h"

#include "branchlist/branchlist.h"
#include "perf/perf.h"
#include "perfetto/perfetto.h"
#include "snapshot/bare.h"
#include "snapshot/snapshot.h"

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
