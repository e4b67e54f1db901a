#include "split/perf/sample_pass.h"

#include "split/perf/gaps.h"
#include "split/perf/sample.h"

int perf_sampler_visit(void *context, struct perf_record *record, struct error *error)
{
	struct perf_sampler *sampler = context;
	const struct selection *selection = &sampler->input->selection;
	struct perf_origin *origin;
	struct perf_sample sample;

	sampler->order++;
	if (record->type != PERF_SAMPLE)
		return 0;
	if (perf_sample_read(&sample, &sampler->index->events, record, error))
		return -1;
	origin = &sample.origin;
	if (sampler->index->order_is_time)
		origin->time = sampler->order;
	if (!selection_keeps_task(selection, origin->pid, origin->tid) ||
	    !selection_keeps_cpu(selection, origin->cpu) ||
	    !selection_keeps_time(selection, origin->time,
				  origin->time ? origin->time : UINT64_MAX))
		return 0;
	if (perf_sample_is_guest(&sample)) {
		sampler->of_guests++;
	} else {
		perf_sample_write(sampler->input->out, &sample, sampler->index->simpleperf);
		sampler->written++;
	}
	return 0;
}

static void remark_on_events(const struct perf_sampler *sampler)
{
	bool filtered = false, not_unwound = false, no_cpus = false;
	const char *name = sampler->input->name;

	VEC_EACH (event, &sampler->index->events.list) {
		filtered |= perf_sample_filters_branches(event);
		not_unwound |= event->sample_type & PERF_STACK_USER && !sampler->index->simpleperf;
		no_cpus |= !(event->sample_type & PERF_CPU);
	}
	if (filtered)
		remark("%s: its branch stacks leave out some branches, so they are not used; "
		       "record with -b",
		       name);
	if (not_unwound)
		remark("%s: copies of user stacks are not unwound; record with --call-graph fp",
		       name);
	if (no_cpus && sampler->input->selection.cpus.given)
		remark("%s: --cpu drops samples that do not name their CPU; record with "
		       "--sample-cpu",
		       name);
}

void perf_sampler_flush(struct perf_sampler *sampler)
{
	(void)sampler;
}

void perf_sampler_report(struct perf_sampler *sampler)
{
	perf_sampler_flush(sampler);
	input_total(sampler->input, "samples", sampler->written);
	remark_on_events(sampler);
	perf_gap_with_remark(sampler->input,
			     (struct gap){GAP_UNSUPPORTED, .count = sampler->of_guests,
					  .detail = "samples of virtual machines"},
			     "samples of virtual machines are left out");
}
