#include "maps/inherited.h"

/* More than servers, shells and Android's zygote stack up without an exec. */
enum { UNMERGED_LAYERS = 4 };

/* A map's value is its order of arrival. */
struct inherited_maps {
	uint32_t key; /* the epoch's order of arrival */
	struct interval_map maps, code;
};

struct merged {
	const struct process *key;
	struct moment until;
};

struct made_map {
	struct moment moment;
	bool is_code;
};

typedef VEC(struct made_map) made_maps;

void ancestry_init(struct ancestry *ancestry, struct timelines *all)
{
	*ancestry = (struct ancestry){all, .inherited = TABLE_OF(struct inherited_maps),
				      .merged = TABLE_OF(struct merged)};
}

void ancestry_free(struct ancestry *ancestry)
{
	interval_maps_free(&ancestry->intervals);
	table_free(&ancestry->inherited);
	table_free(&ancestry->merged);
}

void ancestry_add(struct ancestry *ancestry, const struct process *process,
		  struct timeline *timeline, struct timeline_entry entry)
{
	const struct merged *merged = table_find(&ancestry->merged, (const void *)&process);

	/* A record that comes late changes the past. */
	if (merged && !moment_before(merged->until, END_OF(entry.time)))
		ancestry_free(ancestry);
	timeline_add(ancestry->all, timeline, entry);
}

/* At one real time, a map counts as made after an exec and before a fork, whatever the order of
 * the records. Time 0 is the time of every record in a stream without times: there order decides.
 */
struct moment epoch_start(const struct timelines *all, const struct timeline_entry *epoch)
{
	if (!epoch)
		return START_OF(0);
	return epoch->time ? START_OF(epoch->time) : timeline_moment(all, epoch);
}

static struct layer layer_of(const struct timelines *all, const struct process *process,
			     struct moment born_by, struct moment until)
{
	const struct timeline_entry *epoch = timeline_latest(all, process->epochs, ALL_ADDRESSES,
							     (struct window){START_OF(0), born_by});

	return (struct layer){process, epoch, {epoch_start(all, epoch), until}, 0};
}

struct layer layer_at(const struct timelines *all, const struct process *process, uint64_t time)
{
	return layer_of(all, process, END_OF(time), END_OF(time));
}

static bool has_parent(const struct layer *layer)
{
	return layer->epoch && layer->epoch->what;
}

static struct layer parent_of(const struct timelines *all, const struct layer *layer)
{
	struct moment fork = timeline_moment(all, layer->epoch);
	struct layer parent;

	fork.order--;
	parent = layer_of(all, layer->epoch->what, fork, fork.time ? END_OF(fork.time) : fork);
	parent.depth = layer->depth + 1;
	return parent;
}

bool layer_descend(const struct timelines *all, struct layer *layer)
{
	if (!has_parent(layer) || layer->depth + 1 == UNMERGED_LAYERS)
		return false;
	*layer = parent_of(all, layer);
	return true;
}

static void list_maps(const struct timelines *all, const struct layer *layer, bool is_code,
		      made_maps *maps)
{
	moment_list moments = {0};

	timeline_list(all, is_code ? layer->process->code : layer->process->data, layer->window,
		      &moments);
	VEC_EACH (moment, &moments)
		VEC_PUSH(maps, (struct made_map){*moment, is_code});
	VEC_FREE(&moments);
}

static int oldest_first(const void *a, const void *b)
{
	const struct made_map *one = a, *other = b;

	return moment_before(other->moment, one->moment) -
	       moment_before(one->moment, other->moment);
}

static void merge_layer(struct ancestry *ancestry, const struct layer *layer,
			struct inherited_maps *inheritance)
{
	struct merged *merged = table_add(&ancestry->merged, (const void *)&layer->process, NULL);
	made_maps maps = {0};

	if (moment_before(merged->until, layer->window.until))
		merged->until = layer->window.until;
	list_maps(ancestry->all, layer, true, &maps);
	list_maps(ancestry->all, layer, false, &maps);
	VEC_SORT(&maps, oldest_first);
	VEC_EACH (map, &maps) {
		const uint32_t order = map->moment.order;
		const struct span span = timeline_entry(ancestry->all, order)->span;

		interval_map_set(&ancestry->intervals, &inheritance->maps, span, order);
		if (map->is_code)
			interval_map_set(&ancestry->intervals, &inheritance->code, span, order);
	}
	interval_maps_freeze(&ancestry->intervals);
	VEC_FREE(&maps);
}

/* Goes down to an epoch whose inherited maps are known, and works out each one's on the way back.
 */
static struct inherited_maps inherited_by(struct ancestry *ancestry, struct layer layer)
{
	const struct timelines *all = ancestry->all;
	VEC(struct layer) heirs = {0};
	struct inherited_maps inheritance = {0};

	for (; has_parent(&layer); layer = parent_of(all, &layer)) {
		const uint32_t key = timeline_moment(all, layer.epoch).order;
		const struct inherited_maps *known = table_find(&ancestry->inherited, &key);

		if (known) {
			inheritance = *known;
			break;
		}
		VEC_PUSH(&heirs, layer);
	}
	while (heirs.count) {
		const struct layer heir = heirs.items[--heirs.count];

		merge_layer(ancestry, &layer, &inheritance);
		inheritance.key = timeline_moment(all, heir.epoch).order;
		*(struct inherited_maps *)table_add(&ancestry->inherited, &inheritance.key, NULL) =
			inheritance;
		layer = heir;
	}
	VEC_FREE(&heirs);
	return inheritance;
}

static const struct timeline_entry *map_in(const struct ancestry *ancestry, struct interval_map map,
					   uint64_t address, struct span *span)
{
	const uint32_t order = interval_map_get(&ancestry->intervals, map, address, span);

	return order ? timeline_entry(ancestry->all, order) : NULL;
}

const struct timeline_entry *inherited_map(struct ancestry *ancestry, const struct layer *last,
					   uint64_t address, struct span *span)
{
	return map_in(ancestry, inherited_by(ancestry, *last).maps, address, span);
}

const struct timeline_entry *inherited_code(struct ancestry *ancestry, const struct layer *last,
					    uint64_t address, struct span *span)
{
	return map_in(ancestry, inherited_by(ancestry, *last).code, address, span);
}

void layer_list_visible(struct ancestry *ancestry, struct layer layer, visible_maps *visible)
{
	const struct timelines *all = ancestry->all;
	struct interval_maps intervals = {0};
	struct interval_map unmerged = {0};
	made_maps maps = {0};
	struct span span = {0, UINT64_MAX};

	do {
		list_maps(all, &layer, true, &maps);
		list_maps(all, &layer, false, &maps);
	} while (layer_descend(all, &layer));
	VEC_SORT(&maps, oldest_first);
	for (size_t i = 0; i < maps.count; i++)
		interval_map_set(&intervals, &unmerged,
				 timeline_entry(all, maps.items[i].moment.order)->span,
				 (uint32_t)i + 1);
	for (;; span = (struct span){span.last + 1, UINT64_MAX}) {
		const uint32_t number = interval_map_get(&intervals, unmerged, span.first, &span);
		const struct made_map *made = number && maps.items ? &maps.items[number - 1] : NULL;
		const struct timeline_entry *map =
			made ? timeline_entry(all, made->moment.order)
			     : inherited_map(ancestry, &layer, span.first, &span);
		const bool is_code =
			made ? made->is_code
			     : map && map == inherited_code(ancestry, &layer, span.first, &span);

		if (map)
			VEC_PUSH(visible,
				 (struct visible_map){{span, map->time, map->what, map->value},
						      is_code});
		if (span.last == UINT64_MAX)
			break;
	}
	interval_maps_free(&intervals);
	VEC_FREE(&maps);
}
