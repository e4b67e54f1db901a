#include "maps/process.h"

#include "base/number.h"
#include "image/dso_name.h"

struct top_map {
	const struct timeline_entry *map; /* or NULL */
	bool is_code;
};

static struct top_map top_of(struct ancestry *ancestry, struct layer layer, uint64_t address)
{
	const struct timelines *all = ancestry->all;
	struct span place = {address, address};
	const struct timeline_entry *map;

	do {
		const struct timeline_entry *code =
			timeline_latest(all, layer.process->code, place, layer.window);
		const struct timeline_entry *data;

		if (code)
			layer.window.after = timeline_moment(all, code);
		data = timeline_latest(all, layer.process->data, place, layer.window);
		if (code || data)
			return (struct top_map){data ? data : code, !data};
	} while (layer_descend(all, &layer));
	map = inherited_map(ancestry, &layer, address, &place);
	return (struct top_map){map,
				map && map == inherited_code(ancestry, &layer, address, &place)};
}

const struct timeline_entry *process_map_at(struct ancestry *ancestry,
					    const struct process *process, uint64_t time,
					    uint64_t address)
{
	return top_of(ancestry, layer_at(ancestry->all, process, time), address).map;
}

static struct window window_of(struct interval when)
{
	return (struct window){END_OF(when.from), END_OF(when.until)};
}

/* A pid interval sees what is there as it starts, what each later epoch inherits, and the maps that
 * are made during it. These two go through the first two of those. */
static struct layer first_layer(const struct timelines *all,
				const struct pid_interval *pid_interval)
{
	return layer_at(all, pid_interval->process, pid_interval->when.from);
}

static bool next_layer(const struct timelines *all, const struct pid_interval *pid_interval,
		       struct layer *layer)
{
	struct window rest = window_of(pid_interval->when);

	if (layer->epoch && layer->epoch->time > pid_interval->when.from)
		rest.after = timeline_moment(all, layer->epoch);
	layer->epoch = timeline_earliest(all, pid_interval->process->epochs, ALL_ADDRESSES, rest);
	layer->window.after = layer->window.until = epoch_start(all, layer->epoch);
	return layer->epoch;
}

static bool same_code(const struct timeline_entry *a, const struct timeline_entry *b)
{
	return a->value == b->value && dso_name_same(a->what, b->what);
}

static void see(struct map_lookup *lookup, const struct timeline_entry *map)
{
	if (!lookup->map)
		*lookup = (struct map_lookup){MAPS_FOUND, map, ALL_ADDRESSES};
	else if (!same_code(lookup->map, map))
		lookup->answer = MAPS_AMBIGUOUS;
}

static void look_up_pid_interval(struct ancestry *ancestry, const struct pid_interval *pid_interval,
				 uint64_t address, struct map_lookup *lookup)
{
	const struct timelines *all = ancestry->all;
	const struct timeline code = pid_interval->process->code;
	const struct window during = window_of(pid_interval->when);
	struct layer layer = first_layer(all, pid_interval);
	const struct timeline_entry *made;

	do {
		struct top_map top = top_of(ancestry, layer, address);

		if (top.is_code)
			see(lookup, top.map);
	} while (next_layer(all, pid_interval, &layer));
	made = timeline_latest(all, code, (struct span){address, address}, during);
	if (!made)
		return;
	see(lookup, made);
	if (timeline_differs(all, code, address, during, made, same_code))
		lookup->answer = MAPS_AMBIGUOUS;
}

/* To the part of `map` that no later map hides. */
static void narrow_to_visible(struct ancestry *ancestry, struct layer layer,
			      const struct timeline_entry *map, uint64_t address, struct span *span)
{
	const struct timelines *all = ancestry->all;
	const struct span place = {address, address};
	bool reached;

	span_intersect(span, map->span);
	do {
		reached = timeline_latest(all, layer.process->code, place, layer.window) ||
			  timeline_latest(all, layer.process->data, place, layer.window);
		if (reached)
			layer.window.after = timeline_moment(all, map);
		timeline_narrow(all, layer.process->code, address, layer.window, span);
		timeline_narrow(all, layer.process->data, address, layer.window, span);
	} while (!reached && layer_descend(all, &layer));
	if (!reached)
		inherited_map(ancestry, &layer, address, span);
}

/* The edges of data count only where it hides code, so that they do not cut up a library that is
 * mapped over them later in the interval. */
static void narrow_by_layer(struct ancestry *ancestry, struct layer layer, uint64_t address,
			    struct span *span)
{
	const struct timelines *all = ancestry->all;
	const struct top_map top = top_of(ancestry, layer, address);
	struct layer under = layer;
	bool has_code = top.is_code;

	for (bool more = !top.is_code; more; more = layer_descend(all, &under)) {
		timeline_narrow(all, under.process->code, address, under.window, span);
		has_code =
			has_code || timeline_latest(all, under.process->code,
						    (struct span){address, address}, under.window);
	}
	if (!top.is_code && inherited_code(ancestry, &under, address, span))
		has_code = true;
	if (has_code && top.map)
		narrow_to_visible(ancestry, layer, top.map, address, span);
}

/* Where no code is found the stretch need not be long, and it is quicker to ignore time. */
static void narrow_by_history(struct ancestry *ancestry, struct layer layer, uint64_t address,
			      struct span *span)
{
	const struct timelines *all = ancestry->all;
	do {
		timeline_narrow(all, layer.process->code, address, ALL_TIMES, span);
		timeline_narrow(all, layer.process->data, address, ALL_TIMES, span);
	} while (layer_descend(all, &layer));
	inherited_map(ancestry, &layer, address, span);
}

static void narrow_by_pid_interval(struct ancestry *ancestry,
				   const struct pid_interval *pid_interval, uint64_t address,
				   struct map_lookup *lookup)
{
	const struct timelines *all = ancestry->all;
	struct layer layer = first_layer(all, pid_interval);

	do {
		if (lookup->answer == MAPS_FOUND)
			narrow_by_layer(ancestry, layer, address, &lookup->span);
		else
			narrow_by_history(ancestry, layer, address, &lookup->span);
	} while (next_layer(all, pid_interval, &layer));
	timeline_narrow(all, pid_interval->process->code, address, window_of(pid_interval->when),
			&lookup->span);
}

struct map_lookup process_code(struct ancestry *ancestry, const struct pid_interval *pid_intervals,
			       size_t count, uint64_t address)
{
	struct map_lookup lookup = {MAPS_UNMAPPED, NULL, ALL_ADDRESSES};

	for (size_t i = 0; i < count; i++)
		look_up_pid_interval(ancestry, &pid_intervals[i], address, &lookup);
	if (lookup.map)
		lookup.span = lookup.map->span;
	for (size_t i = 0; i < count; i++)
		narrow_by_pid_interval(ancestry, &pid_intervals[i], address, &lookup);
	return lookup;
}

void timeline_limit_time(const struct timelines *all, struct timeline timeline, struct span span,
			 struct interval when, struct interval *lasts)
{
	const struct timeline_entry *before = timeline_latest(
		all, timeline, span, (struct window){END_OF(lasts->from), END_OF(when.until)});
	const struct timeline_entry *after = timeline_earliest(
		all, timeline, span, (struct window){END_OF(when.until), END_OF(lasts->until)});

	if (before)
		lasts->from = before->time;
	if (after)
		lasts->until = after->time - 1;
	if (lasts->from > when.from)
		*lasts = when;
}

void process_limit_time(const struct timelines *all, const struct process *process,
			struct span span, struct interval when, struct interval *lasts)
{
	/* A map just beside the span may be what ends it. */
	span = (struct span){span.first - (span.first > 0), add_saturating(span.last, 1)};
	timeline_limit_time(all, process->epochs, ALL_ADDRESSES, when, lasts);
	timeline_limit_time(all, process->code, span, when, lasts);
	timeline_limit_time(all, process->data, span, when, lasts);
}
