/* An edge scores its whole count if it falls through, and a little if it is a short jump. Every
 * block starts as a chain of its own, and the two chains whose joining gains most are joined until
 * nothing gains. One of the two may be cut where that lets an edge between them fall through, so
 * that an early choice can be undone: the result is its two pieces and the other chain, in some
 * order. The chains that remain go by their density. */
#include "aggregate/propeller/ext_tsp.h"

#include "base/number.h"

/* The distances are the paper's, in bytes. */
enum { FORWARD_REACH = 1024, BACKWARD_REACH = 640 };
#define JUMP_WEIGHT 0.1
#define LEAST_GAIN 1e-8

enum { CUT_LIMIT = 256 }; /* blocks; trying a cut means scoring the chain again */

typedef VEC(const struct layout_edge *) edge_list;

struct chain {
	VEC(uint32_t) nodes; /* none once it has been joined to another */
	edge_list inner;
	uint64_t size;
	double count, score; /* the score is that of `inner` */
};

struct chain_position {
	uint32_t chain;
	uint64_t offset; /* in bytes */
};

enum piece { HEAD, TAIL, OTHER, PIECES };

/* A way to join two chains. `cut_chain` is cut into a head, and a tail that may be empty. */
struct chain_join {
	uint32_t cut_chain, other_chain;
	uint64_t cut; /* an offset */
	const enum piece *order;
	double gain;
};

struct chain_pair {
	uint32_t chains[2];
	edge_list edges; /* between them; none once the pair is gone */
	struct chain_join best;
};

struct layout {
	const struct layout_graph *graph;
	struct chain *chains; /* that of the entry keeps index 0 */
	struct chain_position *positions;
	VEC(struct chain_pair) pairs;
	struct chain_pair **pair_with; /* by chain; all NULL between uses */
};

static const enum piece whole_first[] = {HEAD, TAIL, OTHER};
static const enum piece cut_orders[][PIECES] = {
	{HEAD, OTHER, TAIL}, {OTHER, TAIL, HEAD}, {TAIL, HEAD, OTHER}, {TAIL, OTHER, HEAD}};

static double edge_score(uint64_t source_end, uint64_t target, uint64_t count)
{
	if (source_end == target)
		return (double)count;
	double distance = (double)(source_end < target ? target - source_end : source_end - target);
	double reach = source_end < target ? FORWARD_REACH : BACKWARD_REACH;

	return distance < reach ? JUMP_WEIGHT * (1 - distance / reach) * (double)count : 0;
}

static enum piece piece_of(const struct layout *layout, const struct chain_join *join,
			   uint32_t node)
{
	struct chain_position position = layout->positions[node];

	return position.chain != join->cut_chain ? OTHER
	       : position.offset < join->cut	 ? HEAD
						 : TAIL;
}

/* What is added to the offsets in each piece. */
static void find_shifts(const struct layout *layout, const struct chain_join *join,
			uint64_t *shifts)
{
	const uint64_t sizes[] = {join->cut, layout->chains[join->cut_chain].size - join->cut,
				  layout->chains[join->other_chain].size};
	uint64_t at = 0;

	for (int i = 0; i < PIECES; at += sizes[join->order[i++]])
		shifts[join->order[i]] = at - (join->order[i] == TAIL ? join->cut : 0);
}

static double score_edges(const struct layout *layout, const struct chain_join *join,
			  const edge_list *edges)
{
	uint64_t shifts[PIECES] = {0};
	double score = 0;

	find_shifts(layout, join, shifts);
	VEC_EACH (each, edges) {
		uint32_t from = (*each)->from, to = (*each)->to;

		score += edge_score(
			layout->positions[from].offset + shifts[piece_of(layout, join, from)] +
				layout->graph->nodes.items[from].size,
			layout->positions[to].offset + shifts[piece_of(layout, join, to)],
			(*each)->count);
	}
	return score;
}

static void try_join(const struct layout *layout, struct chain_pair *pair, struct chain_join join)
{
	const struct chain *cut = &layout->chains[join.cut_chain];

	if ((join.cut_chain == 0 && join.order[0] != HEAD) ||
	    (join.other_chain == 0 && join.order[0] != OTHER))
		return;
	join.gain = score_edges(layout, &join, &pair->edges);
	if (join.cut < cut->size)
		join.gain += score_edges(layout, &join, &cut->inner) - cut->score;
	if (join.gain > pair->best.gain)
		pair->best = join;
}

static void try_cut(const struct layout *layout, struct chain_pair *pair, uint32_t chain,
		    uint64_t cut)
{
	uint32_t other = pair->chains[pair->chains[0] == chain];

	if (!cut || cut == layout->chains[chain].size ||
	    layout->chains[chain].nodes.count > CUT_LIMIT)
		return;
	for (size_t i = 0; i < COUNT_OF(cut_orders); i++)
		try_join(layout, pair,
			 (struct chain_join){chain, other, cut, .order = cut_orders[i]});
}

static void find_best_join(const struct layout *layout, struct chain_pair *pair)
{
	pair->best.gain = 0;
	for (int first = 0; first < 2; first++)
		try_join(layout, pair,
			 (struct chain_join){pair->chains[first], pair->chains[!first],
					     layout->chains[pair->chains[first]].size,
					     .order = whole_first});
	VEC_EACH (each, &pair->edges) {
		struct chain_position from = layout->positions[(*each)->from];
		struct chain_position to = layout->positions[(*each)->to];
		uint64_t from_end = from.offset + layout->graph->nodes.items[(*each)->from].size;

		if (!to.offset)
			try_cut(layout, pair, from.chain, from_end);
		if (from_end == layout->chains[from.chain].size)
			try_cut(layout, pair, to.chain, to.offset);
	}
}

static void move_edges(edge_list *to, edge_list *from)
{
	VEC_EACH (edge, from)
		VEC_PUSH(to, *edge);
	VEC_FREE(from);
}

/* Makes the pairs of the chain `gone` those of `kept`, one for each neighbour. */
static void gather_pairs(struct layout *layout, uint32_t kept, uint32_t gone)
{
	VEC_EACH (pair, &layout->pairs) {
		int side = pair->chains[1] == kept || pair->chains[1] == gone;

		if (!pair->edges.count ||
		    (pair->chains[side] != kept && pair->chains[side] != gone))
			continue;
		struct chain_pair **first = &layout->pair_with[pair->chains[!side]];

		pair->chains[side] = kept;
		if (*first)
			move_edges(&(*first)->edges, &pair->edges);
		else
			*first = pair;
	}
	VEC_EACH (pair, &layout->pairs) {
		if (!pair->edges.count || (pair->chains[0] != kept && pair->chains[1] != kept))
			continue;
		layout->pair_with[pair->chains[pair->chains[0] == kept]] = NULL;
		find_best_join(layout, pair);
	}
}

static void join_chains(struct layout *layout, struct chain_pair *pair)
{
	const struct chain_join join = pair->best;
	struct chain *cut = &layout->chains[join.cut_chain];
	struct chain *other = &layout->chains[join.other_chain];
	struct chain joined = {.count = cut->count + other->count,
			       .score = cut->score + other->score + join.gain};
	uint32_t kept = (uint32_t)min_u64(join.cut_chain, join.other_chain);

	for (int i = 0; i < PIECES; i++)
		VEC_EACH (node, &(join.order[i] == OTHER ? other : cut)->nodes)
			if (piece_of(layout, &join, *node) == join.order[i])
				VEC_PUSH(&joined.nodes, *node);
	VEC_EACH (node, &joined.nodes) {
		layout->positions[*node] = (struct chain_position){kept, joined.size};
		joined.size += layout->graph->nodes.items[*node].size;
	}
	move_edges(&joined.inner, &cut->inner);
	move_edges(&joined.inner, &other->inner);
	move_edges(&joined.inner, &pair->edges);
	VEC_FREE(&cut->nodes);
	VEC_FREE(&other->nodes);
	layout->chains[kept] = joined;
	gather_pairs(layout, kept, join.cut_chain + join.other_chain - kept);
}

static int compare_pairs(const void *a, const void *b)
{
	const struct chain_pair *one = a, *other = b;
	int side = one->chains[0] == other->chains[0];

	return one->chains[side] != other->chains[side]
		       ? COMPARE(one->chains[side], other->chains[side])
		       : COMPARE(one->edges.items[0], other->edges.items[0]);
}

/* An edge from a block to itself scores the same in any order. */
static void make_pairs(struct layout *layout)
{
	size_t kept = 0;

	VEC_EACH (edge, &layout->graph->edges) {
		struct chain_pair pair = {.chains = {(uint32_t)min_u64(edge->from, edge->to),
						     (uint32_t)max_u64(edge->from, edge->to)}};

		if (edge->from == edge->to)
			continue;
		VEC_PUSH(&pair.edges, edge);
		VEC_PUSH(&layout->pairs, pair);
	}
	VEC_SORT(&layout->pairs, compare_pairs);
	VEC_EACH (pair, &layout->pairs) {
		struct chain_pair *last = kept ? &layout->pairs.items[kept - 1] : NULL;

		if (last && last->chains[0] == pair->chains[0] &&
		    last->chains[1] == pair->chains[1])
			move_edges(&last->edges, &pair->edges);
		else
			layout->pairs.items[kept++] = *pair;
	}
	layout->pairs.count = kept;
	VEC_EACH (pair, &layout->pairs)
		find_best_join(layout, pair);
}

/* Of equal gains the earliest wins, which tends to keep the compiler's order. */
static struct chain_pair *best_pair(const struct layout *layout)
{
	struct chain_pair *best = NULL;

	VEC_EACH (pair, &layout->pairs)
		if (pair->edges.count && pair->best.gain > (best ? best->best.gain : LEAST_GAIN))
			best = pair;
	return best;
}

static int densest_first(const void *a, const void *b)
{
	const struct chain *one = a, *other = b;

	if (!one->nodes.count || !other->nodes.count)
		return COMPARE(other->nodes.count, one->nodes.count);
	int order = COMPARE(other->count / (double)other->size, one->count / (double)one->size);

	return order ? order : COMPARE(one->nodes.items[0], other->nodes.items[0]);
}

/* Frees the chains' lists. */
static uint32_t *list_nodes(struct chain *chains, size_t count)
{
	uint32_t *order = must_calloc(count, sizeof *order), *next = order;

	qsort(chains + 1, count - 1, sizeof *chains, densest_first);
	for (size_t i = 0; i < count; i++) {
		VEC_EACH (node, &chains[i].nodes)
			*next++ = *node;
		VEC_FREE(&chains[i].nodes);
		VEC_FREE(&chains[i].inner);
	}
	return order;
}

uint32_t *ext_tsp_order(const struct layout_graph *graph)
{
	size_t count = graph->nodes.count;
	struct layout layout = {
		.graph = graph,
		.chains = must_calloc(count, sizeof *layout.chains),
		.positions = must_calloc(count, sizeof *layout.positions),
		.pair_with = (struct chain_pair **)must_calloc(count, sizeof(struct chain_pair *)),
	};

	for (uint32_t i = 0; i < count; i++) {
		layout.chains[i] = (struct chain){.size = graph->nodes.items[i].size,
						  .count = (double)graph->nodes.items[i].count};
		VEC_PUSH(&layout.chains[i].nodes, i);
		layout.positions[i].chain = i;
	}
	make_pairs(&layout);
	for (struct chain_pair *pair; (pair = best_pair(&layout));)
		join_chains(&layout, pair);
	uint32_t *order = list_nodes(layout.chains, count);

	VEC_EACH (pair, &layout.pairs)
		VEC_FREE(&pair->edges);
	VEC_FREE(&layout.pairs);
	free(layout.chains);
	free(layout.positions);
	free((void *)layout.pair_with);
	return order;
}
