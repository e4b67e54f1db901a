#include "maps/interval_map.h"

#include "base/table.h"

enum { BELOW, ABOVE };

/* Where a value starts: a node of a treap by address. Node 0 stands for none. */
struct interval_node {
	uint64_t address;
	uint32_t value, priority;
	uint32_t child[2];
};

void interval_maps_free(struct interval_maps *all)
{
	VEC_FREE(&all->nodes);
	all->frozen = 0;
}

void interval_maps_freeze(struct interval_maps *all)
{
	all->frozen = all->nodes.count;
}

static uint32_t add_edge(struct interval_maps *all, struct interval_node edge)
{
	if (!all->nodes.count)
		VEC_PUSH(&all->nodes, (struct interval_node){0});
	if (all->nodes.count >= UINT32_MAX)
		fatal("out of memory: too many inherited maps");
	VEC_PUSH(&all->nodes, edge);
	return (uint32_t)all->nodes.count - 1;
}

static uint32_t new_edge(struct interval_maps *all, uint64_t address, uint32_t value)
{
	const uint32_t priority = (uint32_t)(hash_bytes(&address, sizeof address) >> 32);

	return add_edge(all, (struct interval_node){address, value, priority, {0, 0}});
}

/* Returns the node, or its copy if it is frozen. */
static uint32_t with_child(struct interval_maps *all, uint32_t index, int side, uint32_t child)
{
	if (index < all->frozen && all->nodes.items[index].child[side] != child)
		index = add_edge(all, all->nodes.items[index]);
	all->nodes.items[index].child[side] = child;
	return index;
}

/* Into the edges below the address, and the rest. */
static void split(struct interval_maps *all, uint32_t index, uint64_t address, uint32_t parts[2])
{
	int side;

	if (!index) {
		parts[BELOW] = parts[ABOVE] = 0;
		return;
	}
	side = all->nodes.items[index].address >= address;
	split(all, all->nodes.items[index].child[!side], address, parts);
	parts[side] = with_child(all, index, !side, parts[side]);
}

static uint32_t join(struct interval_maps *all, uint32_t below, uint32_t above)
{
	const struct interval_node *nodes = all->nodes.items;

	if (!below || !above)
		return below ? below : above;
	if (nodes[below].priority > nodes[above].priority)
		return with_child(all, below, ABOVE, join(all, nodes[below].child[ABOVE], above));
	return with_child(all, above, BELOW, join(all, below, nodes[above].child[BELOW]));
}

void interval_map_set(struct interval_maps *all, struct interval_map *map, struct span span,
		      uint32_t value)
{
	uint32_t parts[2] = {map->root, 0}, rest = 0, up_to_span;

	if (span.last != UINT64_MAX) {
		const uint64_t next = span.last + 1;
		struct span beyond = ALL_ADDRESSES;
		const uint32_t resumed = interval_map_get(all, *map, next, &beyond);

		split(all, map->root, next, parts);
		rest = parts[ABOVE];
		if (beyond.first != next)
			rest = join(all, new_edge(all, next, resumed), rest);
	}
	split(all, parts[BELOW], span.first, parts);
	up_to_span = join(all, parts[BELOW], new_edge(all, span.first, value));
	map->root = join(all, up_to_span, rest);
}

uint32_t interval_map_get(const struct interval_maps *all, struct interval_map map,
			  uint64_t address, struct span *span)
{
	uint32_t value = 0;

	for (uint32_t index = map.root; index;) {
		const struct interval_node *edge = &all->nodes.items[index];
		const bool started = edge->address <= address;

		span_cut(span, address, (struct span){edge->address, UINT64_MAX});
		value = started ? edge->value : value;
		index = edge->child[started ? ABOVE : BELOW];
	}
	return value;
}
