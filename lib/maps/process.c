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

void process_keep_names(const struct timelines *all, const struct process *process)
{
	moment_list maps = {0};

	timeline_list(all, process->code, ALL_TIMES, &maps);
	timeline_list(all, process->data, ALL_TIMES, &maps);
	VEC_EACH (map, &maps)
		((struct dso_name *)timeline_entry(all, map->order)->what)->kept = true;
	VEC_FREE(&maps);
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

/* The maps that were at the address, as they are met. */
struct rivals {
	const struct code_search *search;
	const struct timeline_entry *best; /* or NULL */
	bool contested;			   /* there was other code, or other bytes */
	bool ambiguous;
	struct span span; /* in which the files that were asked give the same answers */
};

/* False only if the file is at hand, and no segment of code holds the address. A loader announces
 * a library's whole span as code, and the kernel may then put the vdso in its hole. */
static bool has_code(struct rivals *rivals, const struct timeline_entry *map)
{
	const uint64_t address = rivals->search->address, offset = address + map->value;
	struct images *images = rivals->search->images;
	struct span offsets = {offset - min_u64(offset, address), add_saturating(offset, ~address)};
	const struct segment *segments = NULL;
	bool found = false;
	size_t count = 0;

	if (images && dso_name_unpack(map->what).kind == IMAGE_FILE)
		segments = image_segments(images_get(images, map->what), &count);
	for (size_t i = 0; i < count; i++) {
		const struct span segment = {
			segments[i].offset,
			add_saturating(segments[i].offset, segments[i].size - 1)};

		if (!segments[i].exec || !segments[i].size)
			continue;
		found |= segment.first <= offset && offset <= segment.last;
		span_cut(&offsets, offset, segment);
	}
	if (count)
		span_intersect(&rivals->span, (struct span){offsets.first - map->value,
							    offsets.last - map->value});
	return found || !count;
}

static bool is_known(const void *self, const struct timeline_entry *map)
{
	const struct timeline_entry *best = ((const struct rivals *)self)->best;

	return best && best->value == map->value && dso_name_same(best->what, map->what);
}

/* False once it is ambiguous. */
static bool meet(void *self, const struct timeline_entry *map)
{
	struct rivals *rivals = self;

	if (!rivals->best) {
		rivals->best = map;
	} else if (!rivals->ambiguous && !is_known(rivals, map)) {
		rivals->contested = true;
		if (!has_code(rivals, rivals->best))
			rivals->best = map;
		else
			rivals->ambiguous = has_code(rivals, map);
	}
	return !rivals->ambiguous;
}

static void meet_all(struct rivals *rivals, const struct map_set *set)
{
	const uint64_t address = rivals->search->address;
	const struct timeline_entry *latest = timeline_latest(
		set->all, set->timeline, (struct span){address, address}, set->window);

	if (latest && meet(rivals, latest))
		timeline_visit(set->all, set->timeline, address, set->window,
			       &(struct timeline_visitor){rivals, is_known, meet});
}

static void meet_pid_interval(struct rivals *rivals, const struct pid_interval *pid_interval)
{
	struct ancestry *ancestry = rivals->search->ancestry;
	const struct timelines *all = ancestry->all;
	struct layer layer = first_layer(all, pid_interval);

	do {
		struct top_map top = top_of(ancestry, layer, rivals->search->address);

		if (top.is_code)
			meet(rivals, top.map);
	} while (next_layer(all, pid_interval, &layer));
	meet_all(rivals, &(struct map_set){all, pid_interval->process->code,
					   window_of(pid_interval->when)});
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

struct map_lookup process_code(const struct code_search *search,
			       const struct pid_interval *pid_intervals, size_t count)
{
	const struct map_set *later = &search->later;
	struct rivals rivals = {search, .span = ALL_ADDRESSES};
	struct map_lookup lookup = {MAPS_UNMAPPED, NULL, ALL_ADDRESSES};

	for (size_t i = 0; i < count; i++)
		meet_pid_interval(&rivals, &pid_intervals[i]);
	if (later->all)
		meet_all(&rivals, later);
	if (rivals.contested && !has_code(&rivals, rivals.best))
		rivals.ambiguous = true;
	if (rivals.best)
		lookup = (struct map_lookup){rivals.ambiguous ? MAPS_AMBIGUOUS : MAPS_FOUND,
					     rivals.best, rivals.best->span};
	span_intersect(&lookup.span, rivals.span);
	for (size_t i = 0; i < count; i++)
		narrow_by_pid_interval(search->ancestry, &pid_intervals[i], search->address,
				       &lookup);
	if (later->all)
		timeline_narrow(later->all, later->timeline, search->address, later->window,
				&lookup.span);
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
