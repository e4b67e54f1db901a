#include "aggregate/format/events.h"

#include "aggregate/shortfall.h"
#include "base/number.h"

#include <inttypes.h>

enum { EVENTS_LISTED = 20 };

struct event {
	const char *name;
	uint64_t samples;
	bool subset; /* of another event's samples */
};

typedef VEC(struct event) event_list;

const char *event_unit(const char *event, const char *unit)
{
	bool clock = text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock");

	return unit ? unit : clock ? "nanoseconds" : "count";
}

static int commonest_first(const void *left, const void *right)
{
	const struct event *a = left;
	const struct event *b = right;

	RETURN_IF_ORDERED(COMPARE(a->subset, b->subset));
	RETURN_IF_ORDERED(COMPARE(b->samples, a->samples));
	return strcmp(a->name, b->name);
}

static void count_events(const struct profile *profile, event_list *events)
{
	TABLE_EACH (const struct profile_sample, sample, &profile->samples) {
		const char *name = event_name(sample->key.event);
		struct event *last;

		if (!events->count || events->items[events->count - 1].name != name)
			VEC_PUSH(events, (struct event){name, 0, sample->key.subset});
		last = &events->items[events->count - 1];
		last->samples = add_saturating(last->samples, sample->count);
	}
	VEC_SORT(events, commonest_first);
}

static bool has_trace(const struct profile *profile)
{
	VEC_EACH (image, &profile->images)
		if ((*image)->ranges.count)
			return true;
	return tree_size(&profile->stacks);
}

/* For when the user did not choose. Samples that became the counts on show are not left out. */
static int report_others(const struct format_job *job, const char *shown, uint64_t samples,
			 const char *options, struct error *error)
{
	uint64_t counted = shown ? 0 : inferences_counted_samples(&job->profile->inferences);
	char *why = must_asprintf("showing only %s; for the other samples give one of:%s",
				  shown	    ? shown
				  : counted ? "the counts"
					    : "the trace",
				  options);
	int status = 0;

	if (samples > counted)
		status = shortfall_leave_out(job, samples - counted, "samples", why, error);
	else
		remark("%s", why);
	free(why);
	return status;
}

/* The events of a heap profile are views of the same allocations, so one leaves nothing out. */
static bool is_of_heap(const char *event)
{
	return event && text_starts_with(event, "heap-");
}

int event_choose(const struct format_job *job, const char **event, struct error *error)
{
	const struct profile *profile = job->profile;
	const char *asked = *event;
	event_list events = {0};
	struct buffer others = {0};
	size_t other_count = 0;
	uint64_t other_samples = 0;
	int status = 0;

	count_events(profile, &events);
	if (!asked && events.count && !has_trace(profile))
		*event = events.items[0].name;
	VEC_EACH (each, &events) {
		if (*event && strcmp(each->name, *event) == 0)
			continue;
		if (!is_of_heap(*event) || !is_of_heap(each->name))
			other_samples =
				add_saturating(other_samples, each->subset ? 0 : each->samples);
		if (++other_count > EVENTS_LISTED)
			continue;
		buffer_append_text(&others, "\n  --event ");
		buffer_append_printable(&others, each->name);
		buffer_printf(&others, "  (count %" PRIu64 ")", each->samples);
	}
	if (asked && events.count && other_count == events.count)
		status = error_set(error, "no sample is of the event '%s'; there are:%s", asked,
				   buffer_text(&others));
	else if (asked && !events.count && has_trace(profile))
		status = error_set(error, "--event picks among samples, but the input is trace; "
					  "leave the option out");
	else if (!asked && other_count && !other_samples && *event)
		remark("for a part of the samples give one of:%s", buffer_text(&others));
	else if (!asked && other_count)
		status = report_others(job, *event, other_samples, buffer_text(&others), error);
	buffer_free(&others);
	VEC_FREE(&events);
	return status;
}
