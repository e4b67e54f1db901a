#include "maps/interval_map.h"

#include "base/table.h"

enum { BELOW, ABOVE };

/* Where a colour starts: a node of a treap by address. Node 0 stands for none. */
struct edge {
	uint64_t address;
	uint32_t colour, priority;
	uint32_t child[2];
};

void paintings_free(struct paintings *all)
{
	VEC_FREE(&all->edges);
	all->dry = 0;
}

void paintings_dry(struct paintings *all)
{
	all->dry = all->edges.count;
}

static uint32_t add_edge(struct paintings *all, struct edge edge)
{
	if (!all->edges.count)
		VEC_PUSH(&all->edges, (struct edge){0});
	if (all->edges.count >= UINT32_MAX)
		fatal("out of memory: too many inherited maps");
	VEC_PUSH(&all->edges, edge);
	return (uint32_t)all->edges.count - 1;
}

static uint32_t new_edge(struct paintings *all, uint64_t address, uint32_t colour)
{
	const uint32_t priority = (uint32_t)(hash_bytes(&address, sizeof address) >> 32);

	return add_edge(all, (struct edge){address, colour, priority, {0, 0}});
}

/* Returns the node, or its copy if it is dry. */
static uint32_t with_child(struct paintings *all, uint32_t index, int side, uint32_t child)
{
	if (index < all->dry && all->edges.items[index].child[side] != child)
		index = add_edge(all, all->edges.items[index]);
	all->edges.items[index].child[side] = child;
	return index;
}

/* Into the edges below the address, and the rest. */
static void split(struct paintings *all, uint32_t index, uint64_t address, uint32_t parts[2])
{
	int side;

	if (!index) {
		parts[BELOW] = parts[ABOVE] = 0;
		return;
	}
	side = all->edges.items[index].address >= address;
	split(all, all->edges.items[index].child[!side], address, parts);
	parts[side] = with_child(all, index, !side, parts[side]);
}

static uint32_t join(struct paintings *all, uint32_t below, uint32_t above)
{
	const struct edge *edges = all->edges.items;

	if (!below || !above)
		return below ? below : above;
	if (edges[below].priority > edges[above].priority)
		return with_child(all, below, ABOVE, join(all, edges[below].child[ABOVE], above));
	return with_child(all, above, BELOW, join(all, below, edges[above].child[BELOW]));
}

void painting_cover(struct paintings *all, struct painting *painting, struct span span,
		    uint32_t colour)
{
	uint32_t parts[2] = {painting->root, 0}, rest = 0, stroke;

	if (span.last != UINT64_MAX) {
		const uint64_t next = span.last + 1;
		struct span beyond = ALL_ADDRESSES;
		const uint32_t resumed = painting_colour(all, *painting, next, &beyond);

		split(all, painting->root, next, parts);
		rest = parts[ABOVE];
		if (beyond.first != next)
			rest = join(all, new_edge(all, next, resumed), rest);
	}
	split(all, parts[BELOW], span.first, parts);
	stroke = join(all, parts[BELOW], new_edge(all, span.first, colour));
	painting->root = join(all, stroke, rest);
}

uint32_t painting_colour(const struct paintings *all, struct painting painting, uint64_t address,
			 struct span *span)
{
	uint32_t colour = 0;

	for (uint32_t index = painting.root; index;) {
		const struct edge *edge = &all->edges.items[index];
		const bool started = edge->address <= address;

		span_cut(span, address, (struct span){edge->address, UINT64_MAX});
		colour = started ? edge->colour : colour;
		index = edge->child[started ? ABOVE : BELOW];
	}
	return colour;
}
