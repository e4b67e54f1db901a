#include "space/process.h"

#include "base/number.h"

/* The maps that one life made up to some moment. Under it lies its parent's layer. */
struct layer {
	const struct process *process;
	const struct entry *life; /* NULL for the one that was running from the start */
	struct window window;
};

/* At one real time, a map counts as made after an exec and before a fork, whatever the order of
 * the records. Time 0 is the time of every record in a stream without times: there order decides.
 */
static struct moment birth_of(const struct timelines *all, const struct entry *life)
{
	if (!life)
		return START_OF(0);
	return life->time ? START_OF(life->time) : timeline_moment(all, life);
}

static struct layer layer_at(const struct timelines *all, const struct process *process,
			     struct moment born_by, struct moment until)
{
	const struct entry *life = timeline_latest(all, process->lives, ALL_ADDRESSES,
						   (struct window){START_OF(0), born_by});

	return (struct layer){process, life, {birth_of(all, life), until}};
}

static bool layer_descend(const struct timelines *all, struct layer *layer)
{
	struct moment fork;

	if (!layer->life || !layer->life->what)
		return false;
	fork = timeline_moment(all, layer->life);
	fork.order--;
	*layer = layer_at(all, layer->life->what, fork, fork.time ? END_OF(fork.time) : fork);
	return true;
}

struct top {
	const struct entry *map; /* or NULL */
	bool is_code;
};

static struct top top_of(const struct timelines *all, struct layer layer, uint64_t address)
{
	const struct span place = {address, address};

	do {
		const struct entry *code =
			timeline_latest(all, layer.process->code, place, layer.window);
		const struct entry *data;

		if (code)
			layer.window.after = timeline_moment(all, code);
		data = timeline_latest(all, layer.process->data, place, layer.window);
		if (code || data)
			return (struct top){data ? data : code, !data};
	} while (layer_descend(all, &layer));
	return (struct top){0};
}

const struct entry *process_map_at(const struct timelines *all, const struct process *process,
				   uint64_t time, uint64_t address)
{
	return top_of(all, layer_at(all, process, END_OF(time), END_OF(time)), address).map;
}

static struct window window_of(struct interval when)
{
	return (struct window){END_OF(when.from), END_OF(when.until)};
}

/* A visit sees what is there as it starts, what each later life inherits, and the maps that are
 * made during it. These two go through the first two of those. */
static struct layer first_layer(const struct timelines *all, const struct visit *visit)
{
	return layer_at(all, visit->process, END_OF(visit->when.from), END_OF(visit->when.from));
}

static bool next_layer(const struct timelines *all, const struct visit *visit, struct layer *layer)
{
	struct window rest = window_of(visit->when);

	if (layer->life && layer->life->time > visit->when.from)
		rest.after = timeline_moment(all, layer->life);
	layer->life = timeline_earliest(all, visit->process->lives, ALL_ADDRESSES, rest);
	layer->window.after = layer->window.until = birth_of(all, layer->life);
	return layer->life;
}

static bool same_code(const struct entry *a, const struct entry *b)
{
	return a->value == b->value && image_same(a->what, b->what);
}

static void see(struct sighting *sighting, const struct entry *map)
{
	if (!sighting->map)
		*sighting = (struct sighting){SPACE_FOUND, map, ALL_ADDRESSES};
	else if (!same_code(sighting->map, map))
		sighting->answer = SPACE_AMBIGUOUS;
}

static void see_visit(const struct timelines *all, const struct visit *visit, uint64_t address,
		      struct sighting *sighting)
{
	const struct timeline code = visit->process->code;
	const struct window during = window_of(visit->when);
	struct layer layer = first_layer(all, visit);
	const struct entry *made;

	do {
		struct top top = top_of(all, layer, address);

		if (top.is_code)
			see(sighting, top.map);
	} while (next_layer(all, visit, &layer));
	made = timeline_latest(all, code, (struct span){address, address}, during);
	if (!made)
		return;
	see(sighting, made);
	if (timeline_differs(all, code, address, during, made, same_code))
		sighting->answer = SPACE_AMBIGUOUS;
}

/* To the part of `map` that no later map hides. */
static void narrow_to_visible(const struct timelines *all, struct layer layer,
			      const struct entry *map, uint64_t address, struct span *span)
{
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
}

/* The edges of data count only where it hides code, so that they do not cut up a library that is
 * mapped over them later in the interval. */
static void narrow_by_layer(const struct timelines *all, struct layer layer, uint64_t address,
			    struct span *span)
{
	const struct top top = top_of(all, layer, address);
	struct layer under = layer;
	bool has_code = top.is_code;

	for (bool more = !top.is_code; more; more = layer_descend(all, &under)) {
		timeline_narrow(all, under.process->code, address, under.window, span);
		has_code =
			has_code || timeline_latest(all, under.process->code,
						    (struct span){address, address}, under.window);
	}
	if (has_code && top.map)
		narrow_to_visible(all, layer, top.map, address, span);
}

/* Where no code is found the stretch need not be long, and it is quicker to ignore time. */
static void narrow_by_history(const struct timelines *all, struct layer layer, uint64_t address,
			      struct span *span)
{
	do {
		timeline_narrow(all, layer.process->code, address, ALL_TIMES, span);
		timeline_narrow(all, layer.process->data, address, ALL_TIMES, span);
	} while (layer_descend(all, &layer));
}

static void narrow_by_visit(const struct timelines *all, const struct visit *visit,
			    uint64_t address, struct sighting *sighting)
{
	struct layer layer = first_layer(all, visit);

	do {
		if (sighting->answer == SPACE_FOUND)
			narrow_by_layer(all, layer, address, &sighting->span);
		else
			narrow_by_history(all, layer, address, &sighting->span);
	} while (next_layer(all, visit, &layer));
	timeline_narrow(all, visit->process->code, address, window_of(visit->when),
			&sighting->span);
}

struct sighting process_code(const struct timelines *all, const struct visit *visits, size_t count,
			     uint64_t address)
{
	struct sighting sighting = {SPACE_UNMAPPED, NULL, ALL_ADDRESSES};

	for (size_t i = 0; i < count; i++)
		see_visit(all, &visits[i], address, &sighting);
	if (sighting.map)
		sighting.span = sighting.map->span;
	for (size_t i = 0; i < count; i++)
		narrow_by_visit(all, &visits[i], address, &sighting);
	return sighting;
}

void timeline_limit_time(const struct timelines *all, struct timeline timeline, struct span span,
			 struct interval when, struct interval *lasts)
{
	const struct entry *before = timeline_latest(
		all, timeline, span, (struct window){END_OF(lasts->from), END_OF(when.until)});
	const struct entry *after = timeline_earliest(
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
	timeline_limit_time(all, process->lives, ALL_ADDRESSES, when, lasts);
	timeline_limit_time(all, process->code, span, when, lasts);
	timeline_limit_time(all, process->data, span, when, lasts);
}
