#include "space/timeline.h"

#include "base/number.h"

enum { LEFT, RIGHT };

/* An AVL node. Its index is its order of arrival, and node 0 stands for none. */
struct timeline_node {
	struct entry entry;
	uint32_t child[2];

	/* Of the whole subtree. */
	uint64_t least_last, greatest_last;
	uint32_t oldest, newest;
	uint8_t height;
	bool uniform; /* one `what` and one `value` */
};

void timelines_free(struct timelines *all)
{
	VEC_FREE(&all->nodes);
}

static struct moment moment_of(const struct timeline_node *nodes, uint32_t index)
{
	return (struct moment){nodes[index].entry.time, index};
}

struct moment timeline_moment(const struct timelines *all, const struct entry *entry)
{
	const struct timeline_node *node = (const struct timeline_node *)entry;

	return (struct moment){entry->time, (uint32_t)(node - all->nodes.items)};
}

static void absorb(struct timeline_node *nodes, struct timeline_node *node,
		   const struct timeline_node *below)
{
	node->least_last = min_u64(node->least_last, below->least_last);
	node->greatest_last = max_u64(node->greatest_last, below->greatest_last);
	if (moment_before(moment_of(nodes, below->oldest), moment_of(nodes, node->oldest)))
		node->oldest = below->oldest;
	if (moment_before(moment_of(nodes, node->newest), moment_of(nodes, below->newest)))
		node->newest = below->newest;
	node->uniform = node->uniform && below->uniform && node->entry.what == below->entry.what &&
			node->entry.value == below->entry.value;
}

static void sum_up(struct timeline_node *nodes, uint32_t index)
{
	struct timeline_node *node = &nodes[index];

	node->least_last = node->greatest_last = node->entry.span.last;
	node->oldest = node->newest = index;
	node->uniform = true;
	node->height =
		1 + max_u64(nodes[node->child[LEFT]].height, nodes[node->child[RIGHT]].height);
	for (int side = LEFT; side <= RIGHT; side++)
		if (node->child[side])
			absorb(nodes, node, &nodes[node->child[side]]);
}

/* Lifts the child on one side, and returns it. */
static uint32_t rotate(struct timeline_node *nodes, uint32_t index, int side)
{
	uint32_t lifted = nodes[index].child[side];

	nodes[index].child[side] = nodes[lifted].child[!side];
	nodes[lifted].child[!side] = index;
	sum_up(nodes, index);
	sum_up(nodes, lifted);
	return lifted;
}

static int lean(const struct timeline_node *nodes, uint32_t index, int side)
{
	return nodes[nodes[index].child[side]].height - nodes[nodes[index].child[!side]].height;
}

static uint32_t insert(struct timeline_node *nodes, uint32_t index, uint32_t fresh)
{
	struct timeline_node *node = &nodes[index];
	const struct entry *entry = &nodes[fresh].entry;
	uint32_t below;
	int side;

	if (!index)
		return fresh;
	absorb(nodes, node, &nodes[fresh]);
	side = entry->span.first != node->entry.span.first
		       ? entry->span.first > node->entry.span.first
		       : entry->time >= node->entry.time;
	below = node->child[side] = insert(nodes, node->child[side], fresh);
	if (nodes[below].height < node->height)
		return index;
	node->height = nodes[below].height + 1;
	if (lean(nodes, index, side) < 2)
		return index;
	if (lean(nodes, below, side) < 0)
		node->child[side] = rotate(nodes, below, !side);
	return rotate(nodes, index, side);
}

void timeline_add(struct timelines *all, struct timeline *timeline, struct entry entry)
{
	uint32_t fresh;

	if (!all->nodes.count)
		VEC_PUSH(&all->nodes, (struct timeline_node){0});
	if (all->nodes.count >= UINT32_MAX)
		fatal("out of memory: too many maps and tasks");
	fresh = (uint32_t)all->nodes.count;
	VEC_PUSH(&all->nodes, (struct timeline_node){.entry = entry});
	sum_up(all->nodes.items, fresh);
	timeline->root = insert(all->nodes.items, timeline->root, fresh);
}

struct query {
	const struct timeline_node *nodes;
	struct span span;
	struct window window;
};

/* Whether the subtree may have an entry that overlaps the span and lies in the window. */
static bool may_match(const struct query *query, uint32_t index)
{
	const struct timeline_node *nodes = query->nodes;

	return index && nodes[index].greatest_last >= query->span.first &&
	       moment_before(query->window.after, moment_of(nodes, nodes[index].newest)) &&
	       !moment_before(query->window.until, moment_of(nodes, nodes[index].oldest));
}

static bool matches(const struct query *query, uint32_t index)
{
	const struct span span = query->nodes[index].entry.span;
	const struct moment moment = moment_of(query->nodes, index);

	return span.first <= query->span.last && span.last >= query->span.first &&
	       moment_before(query->window.after, moment) &&
	       !moment_before(query->window.until, moment);
}

/* The child on one side, unless it starts beyond the span. */
static uint32_t child_of(const struct query *query, uint32_t index, int side)
{
	const struct timeline_node *node = &query->nodes[index];

	return side == RIGHT && node->entry.span.first > query->span.last ? 0 : node->child[side];
}

/* Each match closes the window behind it, so the side that promises more goes first. */
static void seek(struct query *query, uint32_t index, bool latest, uint32_t *best)
{
	const struct timeline_node *nodes = query->nodes;
	uint32_t right;
	int side;

	if (!may_match(query, index))
		return;
	if (matches(query, index)) {
		*best = index;
		if (latest)
			query->window.after = moment_of(nodes, index);
		else
			query->window.until = (struct moment){nodes[index].entry.time, index - 1};
	}
	right = nodes[index].child[RIGHT];
	side = latest ? nodes[right].newest == nodes[index].newest
		      : nodes[right].oldest == nodes[index].oldest;
	seek(query, child_of(query, index, side), latest, best);
	seek(query, child_of(query, index, !side), latest, best);
}

static const struct entry *extreme(struct query query, struct timeline timeline, bool latest)
{
	uint32_t best = 0;

	seek(&query, timeline.root, latest, &best);
	return best ? &query.nodes[best].entry : NULL;
}

const struct entry *timeline_latest(const struct timelines *all, struct timeline timeline,
				    struct span span, struct window window)
{
	return extreme((struct query){all->nodes.items, span, window}, timeline, true);
}

const struct entry *timeline_earliest(const struct timelines *all, struct timeline timeline,
				      struct span span, struct window window)
{
	return extreme((struct query){all->nodes.items, span, window}, timeline, false);
}

/* No entry of the subtree starts after `greatest_first`. */
static void narrow(struct query *query, uint32_t index, uint64_t address, uint64_t greatest_first)
{
	const struct timeline_node *node;
	int near;

	if (!may_match(query, index))
		return;
	node = &query->nodes[index];
	if (greatest_first <= query->span.first && node->least_last >= query->span.last)
		return;
	if (matches(query, index))
		span_cut(&query->span, address, node->entry.span);
	near = node->entry.span.first <= address;
	narrow(query, child_of(query, index, near), address,
	       near == LEFT ? node->entry.span.first : greatest_first);
	narrow(query, child_of(query, index, !near), address,
	       near == LEFT ? greatest_first : node->entry.span.first);
}

void timeline_narrow(const struct timelines *all, struct timeline timeline, uint64_t address,
		     struct window window, struct span *span)
{
	struct query query = {all->nodes.items, *span, window};

	narrow(&query, timeline.root, address, UINT64_MAX);
	*span = query.span;
}

static bool differs(const struct query *query, uint32_t index, const struct entry *model,
		    bool (*same)(const struct entry *, const struct entry *))
{
	bool is_same;

	if (!may_match(query, index))
		return false;
	is_same = same(&query->nodes[index].entry, model);
	if (is_same && query->nodes[index].uniform)
		return false;
	return (!is_same && matches(query, index)) ||
	       differs(query, child_of(query, index, LEFT), model, same) ||
	       differs(query, child_of(query, index, RIGHT), model, same);
}

bool timeline_differs(const struct timelines *all, struct timeline timeline, uint64_t address,
		      struct window window, const struct entry *model,
		      bool (*same)(const struct entry *, const struct entry *))
{
	const struct query query = {all->nodes.items, {address, address}, window};

	return differs(&query, timeline.root, model, same);
}
