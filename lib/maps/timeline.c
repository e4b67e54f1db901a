#include "maps/timeline.h"

#include "base/number.h"
#include "base/search.h"

enum { LEFT, RIGHT };

/* More nodes than a search of a million entries visits, if they do not overlap. */
enum { FIRST_EFFORT = 256 };

/* An AVL node. Its index is its order of arrival, and node 0 stands for none. */
struct timeline_node {
	struct timeline_entry entry;
	uint32_t child[2];
	uint32_t line; /* the first node of its timeline */

	/* Of the whole subtree. */
	uint8_t height;
	bool uniform; /* one `what` and one `value` */
	uint32_t oldest, newest;
	uint64_t least_last, greatest_last;
};

void timelines_free(struct timelines *all)
{
	VEC_FREE(&all->nodes);
}

static struct moment moment_of(const struct timeline_node *nodes, uint32_t index)
{
	return (struct moment){nodes[index].entry.time, index};
}

struct moment timeline_moment(const struct timelines *all, const struct timeline_entry *entry)
{
	const struct timeline_node *node = (const struct timeline_node *)entry;

	return (struct moment){entry->time, (uint32_t)(node - all->nodes.items)};
}

const struct timeline_entry *timeline_entry(const struct timelines *all, uint32_t order)
{
	return &all->nodes.items[order].entry;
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
	const struct timeline_entry *entry = &nodes[fresh].entry;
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

void timeline_add(struct timelines *all, struct timeline *timeline, struct timeline_entry entry)
{
	uint32_t fresh;

	if (!all->nodes.count)
		VEC_PUSH(&all->nodes, (struct timeline_node){0});
	if (all->nodes.count >= UINT32_MAX)
		fatal("out of memory: too many maps and tasks");
	fresh = (uint32_t)all->nodes.count;
	all->out_of_order |= entry.time < all->nodes.items[fresh - 1].entry.time;
	VEC_PUSH(&all->nodes,
		 (struct timeline_node){
			 entry,
			 .line = timeline->root ? all->nodes.items[timeline->root].line : fresh});
	sum_up(all->nodes.items, fresh);
	timeline->root = insert(all->nodes.items, timeline->root, fresh);
}

struct query {
	const struct timeline_node *nodes;
	struct span span;
	struct window window;
	size_t effort; /* how many more nodes seek() may visit */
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

static void list(const struct query *query, uint32_t index, moment_list *moments)
{
	if (!may_match(query, index))
		return;
	list(query, query->nodes[index].child[LEFT], moments);
	if (matches(query, index))
		VEC_PUSH(moments, moment_of(query->nodes, index));
	list(query, query->nodes[index].child[RIGHT], moments);
}

/* Each match closes the window behind it, so the side that promises more goes first. */
static void seek(struct query *query, uint32_t index, bool latest, uint32_t *best)
{
	const struct timeline_node *nodes = query->nodes;
	uint32_t right;
	int side;

	if (!query->effort || !may_match(query, index))
		return;
	query->effort--;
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

/* Of nodes that are in order, the first that is after the moment. */
static size_t first_after(const struct timelines *all, struct moment moment)
{
	size_t after;

	VEC_PARTITION(after, node, &all->nodes,
		      !moment_before(moment, timeline_moment(all, &node->entry)));
	return max_u64(after, 1);
}

/* Goes through the window or the tree, whichever is the smaller. */
void timeline_list(const struct timelines *all, struct timeline timeline, struct window window,
		   moment_list *moments)
{
	const struct query query = {all->nodes.items, ALL_ADDRESSES, window, 0};
	size_t first, end;

	if (!may_match(&query, timeline.root))
		return;
	first = first_after(all, window.after);
	end = first_after(all, window.until);
	if (all->out_of_order || (end - first) >> query.nodes[timeline.root].height) {
		list(&query, timeline.root, moments);
		return;
	}
	for (size_t index = first; index < end; index++)
		if (query.nodes[index].line == query.nodes[timeline.root].line)
			VEC_PUSH(moments, moment_of(query.nodes, (uint32_t)index));
}

/* Goes through the window from one end. False if the effort ran out before the answer was sure. */
static bool seek_in_order(const struct timelines *all, const struct query *query, uint32_t line,
			  bool latest, uint32_t *best)
{
	const size_t first = first_after(all, query->window.after);
	const size_t end = first_after(all, query->window.until);

	for (size_t step = 0; first + step < end; step++) {
		const uint32_t index = (uint32_t)(latest ? end - 1 - step : first + step);

		if (step == query->effort)
			return false;
		if (query->nodes[index].line == line && matches(query, index)) {
			*best = index;
			break;
		}
	}
	return true;
}

/* The two ways take turns with ever more effort, so this costs what the quicker of them does. */
static const struct timeline_entry *extreme(const struct timelines *all, struct timeline timeline,
					    struct span span, struct window window, bool latest)
{
	struct query query = {all->nodes.items, span, window, 0};
	uint32_t best = 0;

	for (size_t effort = all->out_of_order ? SIZE_MAX : FIRST_EFFORT;; effort *= 2) {
		query.effort = effort;
		seek(&query, timeline.root, latest, &best);
		if (query.effort)
			break;
		query.effort = effort;
		if (seek_in_order(all, &query, query.nodes[timeline.root].line, latest, &best))
			break;
	}
	return best ? &query.nodes[best].entry : NULL;
}

const struct timeline_entry *timeline_latest(const struct timelines *all, struct timeline timeline,
					     struct span span, struct window window)
{
	return extreme(all, timeline, span, window, true);
}

const struct timeline_entry *timeline_earliest(const struct timelines *all,
					       struct timeline timeline, struct span span,
					       struct window window)
{
	return extreme(all, timeline, span, window, false);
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
	struct query query = {all->nodes.items, *span, window, 0};

	narrow(&query, timeline.root, address, UINT64_MAX);
	*span = query.span;
}

static bool visit(const struct query *query, uint32_t index, const struct timeline_visitor *visitor)
{
	bool is_known;

	if (!may_match(query, index))
		return true;
	is_known = visitor->is_known(visitor->self, &query->nodes[index].entry);
	if (is_known && query->nodes[index].uniform)
		return true;
	return (is_known || !matches(query, index) ||
		visitor->visit(visitor->self, &query->nodes[index].entry)) &&
	       visit(query, child_of(query, index, LEFT), visitor) &&
	       visit(query, child_of(query, index, RIGHT), visitor);
}

void timeline_visit(const struct timelines *all, struct timeline timeline, uint64_t address,
		    struct window window, const struct timeline_visitor *visitor)
{
	visit(&(struct query){all->nodes.items, {address, address}, window, 0}, timeline.root,
	      visitor);
}
