#include "split/perf/sample_pass.h"

#include "split/perf/gaps.h"
#include "split/perf/sample.h"

#include <inttypes.h>

int perf_sampler_visit(void *context, struct perf_record *record, struct error *error)
{
	struct perf_sampler *sampler = context;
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
	if (!perf_origin_is_selected(origin, &sampler->input->selection))
		return 0;
	if (perf_sample_is_guest(&sample)) {
		sampler->of_guests++;
	} else {
		sample.arch = sampler->arch;
		sample.ip_leads = sampler->index->simpleperf;
		sampler->not_unwound += sample.has_user_stack && !perf_sample_can_unwind(&sample);
		perf_sample_write(sampler->sums, &sample);
		sampler->written++;
	}
	return 0;
}

static void remark_on_events(const struct perf_sampler *sampler)
{
	bool filtered = false, no_cpus = false;
	const char *name = sampler->input->name;

	VEC_EACH (event, &sampler->index->events.list) {
		filtered |= perf_sample_filters_branches(event);
		no_cpus |= !(event->sample_type & PERF_CPU);
	}
	if (filtered)
		remark("%s: its branch stacks leave out some branches, so they are not used; "
		       "record with -b",
		       name);
	if (sampler->not_unwound)
		remark("%s: %" PRIu64 " copies of user stacks are not unwound, for want of the "
		       "registers of AArch64 or x86-64 code; record with --call-graph fp",
		       name, sampler->not_unwound);
	if (no_cpus && sampler->input->selection.cpus.given)
		remark("%s: --cpu drops samples that do not name their CPU; record with "
		       "--sample-cpu",
		       name);
}

void perf_sampler_flush(struct perf_sampler *sampler)
{
	perf_sums_flush(sampler->sums);
}

void perf_sampler_report(struct perf_sampler *sampler)
{
	input_total(sampler->input, "samples", sampler->written);
	remark_on_events(sampler);
	perf_gap_with_remark(sampler->input,
			     (struct gap){GAP_UNSUPPORTED, .count = sampler->of_guests,
					  .detail = "samples of virtual machines"},
			     "samples of virtual machines are left out");
}
