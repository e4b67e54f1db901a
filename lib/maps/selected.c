#include "maps/selected.h"

bool maps_keep_sample(struct maps *maps, const struct selection *selection,
		      const struct record *sample)
{
	const char *comm;
	uint64_t time;
	int32_t tid;

	if (!selection->comms.given)
		return true;
	comm = field_text_or(sample, "comm", NULL);
	time = field_time_or(sample, "time", UINT64_MAX);
	tid = field_int_or(sample, "tid", field_int_or(sample, "pid", NO_TASK));
	if (!comm && tid != NO_TASK)
		comm = maps_comm(maps, tid, (struct interval){time, time});
	return selection_keeps_comm(selection, comm);
}
