#include "split/perf/sample_pass.h"

#include "base/number.h"
#include "split/perf/gaps.h"
#include "split/perf/sample.h"

#include <inttypes.h>

/* The value that a counter had at its last sample. One that is inherited counts for each thread. */
struct counter_value {
	struct {
		uint64_t id;
		int64_t tid;
	} key;
	uint64_t value;
};

void perf_sampler_free(struct perf_sampler *sampler)
{
	perf_sums_free(sampler->sums);
	table_free(&sampler->counters);
}

static void write_if_selected(struct perf_sampler *sampler, const struct perf_sample *sample)
{
	if (!perf_origin_is_selected(&sample->origin, &sampler->input->selection))
		return;
	if (perf_sample_is_guest(sample)) {
		sampler->of_guests++;
		return;
	}
	sampler->not_unwound += sample->has_user_stack && !perf_sample_can_unwind(sample);
	perf_sample_write(sampler->sums, sample);
	sampler->written++;
}

/* Each member that has counted since the last sample gets one, with that amount as its period. */
static void write_group(struct perf_sampler *sampler, struct perf_sample *sample)
{
	struct counter_value now = {
		.key.tid = sample->event->flags & PERF_INHERIT ? sample->origin.tid : -1};

	if (!sampler->counters.entry_size)
		sampler->counters = TABLE_OF(struct counter_value);
	while (perf_sample_take_counter(sample, &now.key.id, &now.value)) {
		struct counter_value *last;

		if (!(sample->counted = perf_events_of_id(&sampler->index->events, now.key.id)))
			continue;
		last = table_add(&sampler->counters, &now.key, NULL);
		sample->period = subtract_saturating(now.value, last->value);
		last->value = now.value;
		if (sample->period)
			write_if_selected(sampler, sample);
	}
}

int perf_sampler_visit(void *context, struct perf_record *record, struct error *error)
{
	struct perf_sampler *sampler = context;
	struct perf_sample sample;

	sampler->order++;
	if (record->type != PERF_SAMPLE)
		return 0;
	if (perf_sample_read(&sample, &sampler->index->events, record, error))
		return -1;
	if (sampler->index->order_is_time)
		sample.origin.time = sampler->order;
	sample.arch = sampler->arch;
	sample.ip_leads = sampler->index->simpleperf;
	if (sample.counters.left &&
	    perf_events_of_id(&sampler->index->events, load_u64(sample.counters.at + 8)))
		write_group(sampler, &sample);
	else
		write_if_selected(sampler, &sample);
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

void perf_sampler_report(struct perf_sampler *sampler)
{
	stream_total(&sampler->input->stream, "samples", sampler->written);
	remark_on_events(sampler);
	perf_gap_with_remark(sampler->input,
			     (struct gap){GAP_UNSUPPORTED, .count = sampler->of_guests,
					  .detail = "samples of virtual machines"},
			     "samples of virtual machines are left out");
}
