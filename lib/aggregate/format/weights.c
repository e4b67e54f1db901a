#include "aggregate/format/weights.h"

#include "aggregate/format/events.h"
#include "aggregate/shortfall.h"

#include <ctype.h>
#include <inttypes.h>

static const char *const option_names[WEIGHTS] = {"instructions", "cycles", "time"};

int weight_fail_unrecorded(enum weight weight, struct error *error)
{
	if (weight == WEIGHT_CYCLES)
		return error_set(error,
				 "--weight cycles: the trace has no cycle counts. Record with\n"
				 "  perf record -e cs_etm/cycacc,cc_threshold=16/u, or\n"
				 "  simpleperf record -e cs-etm --record-cycles");
	return error_set(error,
			 "--weight time: the trace has no timestamps on the recording's clock. "
			 "Record with\n"
			 "  perf record -e cs_etm/timestamp/u -T, or\n"
			 "  simpleperf record -e cs-etm --record-timestamp");
}

static bool samples_measure(const struct format_job *job, const char *unit)
{
	TABLE_EACH (const struct profile_sample, sample, &job->profile->samples)
		if (sample->key.has_period &&
		    strcmp(event_name(sample->key.event), job->view->event) == 0 &&
		    (strstr(job->view->event, unit) ||
		     strcmp(event_unit(job->view->event, sample->key.unit), unit) == 0))
			return true;
	return false;
}

static bool has_latency(const struct profile *profile)
{
	TABLE_EACH (const struct profile_sample, sample, &profile->samples)
		if (sample->latency)
			return true;
	return false;
}

static int check_samples(const struct format_job *job, struct error *error)
{
	enum view_weight asked = job->view->weight;
	enum weight weight = view_trace_weight(job->view);

	if (asked == BY_LATENCY && !has_latency(job->profile))
		return error_set(error,
				 "--weight latency: the samples have none; those of Arm SPE do "
				 "(perf record -e arm_spe//)");
	if ((asked != BY_INSTRUCTIONS && asked != BY_CYCLES && asked != BY_TIME) ||
	    samples_measure(job, weight_unit(weight)))
		return 0;
	return error_set(
		error,
		"--weight %s: the samples of %s do not measure that; leave the option out, "
		"or choose another --event",
		option_names[weight], job->view->event);
}

int weight_check(const struct format_job *job, struct error *error)
{
	enum weight weight = view_trace_weight(job->view);
	const struct profile_weight *sum = &job->profile->weights.sums[weight];

	if (job->view->event)
		return check_samples(job, error);
	if (job->view->weight == BY_LATENCY && job->image_count)
		return error_set(error, "--weight latency is for SPE samples; for trace, try "
					"--weight cycles or --format latency");
	if (weight == WEIGHT_INSTRUCTIONS || !job->image_count)
		return 0;
	if (!sum->decoded)
		return error_set(error, "the input has no %s: give etm-decode --weight %s too",
				 weight_unit(weight), option_names[weight]);
	if (!sum->totals.intervals)
		return weight_fail_unrecorded(weight, error);
	if (sum->totals.incomplete && job->strict)
		return error_set(error, "--strict: only some of the recordings have %s",
				 weight_unit(weight));
	if (sum->totals.incomplete)
		remark("warning: only some of the recordings have %s; the others weigh nothing",
		       weight_unit(weight));
	if (sum->totals.unknown_intervals)
		remark("intervals whose %s the trace does not give, and which are left out: "
		       "%" PRIu64,
		       weight_unit(weight), sum->totals.unknown_intervals);
	return 0;
}

uint64_t weight_outside(const struct format_job *job)
{
	return job->restricted || job->view->event
		       ? 0
		       : job->profile->weights.sums[view_trace_weight(job->view)].totals.outside;
}

const char *weight_rate_name(const struct format_job *job)
{
	static const char *const names[WEIGHTS] = {NULL, "CPI", "ns/insn"};

	return job->view->event ? NULL : names[view_trace_weight(job->view)];
}

void append_grouped(struct buffer *text, uint64_t number)
{
	char digits[TEXT_NUMBER_MAX];
	const char *end = text_put_decimal(digits, number);

	for (const char *at = digits; at < end; at++) {
		if (at > digits && (end - at) % 3 == 0)
			buffer_append_text(text, ",");
		buffer_append(text, at, 1);
	}
}

static void append_intervals(const struct format_job *job, struct buffer *text)
{
	enum weight weight = view_trace_weight(job->view);
	const struct profile_weight *sum = &job->profile->weights.sums[weight];

	buffer_printf(text, "The total of %s is exact; how it divides is estimated from ",
		      weight_unit(weight));
	append_grouped(text, sum->totals.intervals);
	buffer_append_text(text, " intervals.\n");
	if (sum->totals.unknown_intervals) {
		buffer_append_text(text, "Intervals of unknown length, left out: ");
		append_grouped(text, sum->totals.unknown_intervals);
		buffer_append_text(text, ".\n");
	}
	if (sum->totals.incomplete)
		buffer_printf(text, "Only some of the recordings have %s.\n", weight_unit(weight));
}

void weight_append_notes(const struct format_job *job, struct buffer *text)
{
	struct buffer shortfall = {0};

	if (weight_rate_name(job))
		append_intervals(job, text);
	shortfall_summarise(job->profile, &shortfall);
	if (shortfall.size)
		buffer_printf(text, "%c%s.\n", toupper(shortfall.bytes[0]),
			      buffer_text(&shortfall) + 1);
	buffer_free(&shortfall);
}
