/* The maps that a process inherits. They are not copied at a fork: a search goes down through the
 * layers that its ancestors made. So that a long chain of forks costs no more than a short one,
 * all but the nearest few layers are merged into one, when first needed. */
#ifndef MAPS_INHERITED_H
#define MAPS_INHERITED_H

#include "base/table.h"
#include "maps/interval_map.h"

/* All that ever had one pid. A map's `what` is the DSO name of its image, and two maps of an image
 * show the same code where their values are equal. An epoch begins at each fork and exec; its
 * `what` is the parent, whose maps up to then show through, or NULL, and its value is 1 for an
 * exec. */
struct process {
	struct timeline code, data, epochs;
	int32_t pid;
	uint64_t known_from; /* before this it had code that has been forgotten */
};

/* The maps that one epoch made up to some moment. Under it lies its parent's layer. */
struct layer {
	const struct process *process;
	const struct timeline_entry *epoch; /* NULL for the one that was running from the start */
	struct window window;
	int depth; /* how many layers lie above it */
};

struct ancestry {
	struct timelines *all;
	struct interval_maps intervals;
	struct table inherited; /* what each epoch inherited, merged */
	struct table merged;	/* how much of each process is in those */
};

void ancestry_init(struct ancestry *ancestry, struct timelines *all);
void ancestry_free(struct ancestry *ancestry);

/* Adds to one of the process's timelines. */
void ancestry_add(struct ancestry *ancestry, const struct process *process,
		  struct timeline *timeline, struct timeline_entry entry);

struct moment epoch_start(const struct timelines *all, const struct timeline_entry *epoch);

/* The top layer at a time. */
struct layer layer_at(const struct timelines *all, const struct process *process, uint64_t time);

/* False, leaving the layer as it is, if only its inherited maps lie under it. */
bool layer_descend(const struct timelines *all, struct layer *layer);

/* Of what lies under the last layer: the map on top, and the top one of code; or NULL.
 * Both shrink `*span` around the address to where the answer is the same. */
const struct timeline_entry *inherited_map(struct ancestry *ancestry, const struct layer *last,
					   uint64_t address, struct span *span);
const struct timeline_entry *inherited_code(struct ancestry *ancestry, const struct layer *last,
					    uint64_t address, struct span *span);

struct visible_map {
	struct timeline_entry entry; /* with only the span that no later map hides */
	bool is_code;
};

typedef VEC(struct visible_map) visible_maps;

/* Appends all that shows at the end of a top layer, in order of address. */
void layer_list_visible(struct ancestry *ancestry, struct layer layer, visible_maps *visible);

#endif
