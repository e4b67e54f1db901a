#include "fast/sprint.h"

#include "base/bytes.h"
#include "base/number.h"

#define INLINE static inline __attribute__((always_inline))

/* An atom packet and the longest address, so that nothing inside needs a bounds check. */
enum { MARGIN = 16 };

/* Everything that changes, in one local struct so that it can live in registers. */
struct runner {
	const uint8_t *at;
	uint32_t node, atoms;
	uint64_t base; /* the address at which the node's view is mapped */
	uint64_t newest, older, oldest;
};

/* The size of the A64 address packet at the cursor, or 0. */
INLINE size_t peek_address(const struct runner *runner, uint64_t *address)
{
	uint64_t bytes = load_u64(runner->at + 1);
	uint64_t low = (bytes & 0x7f) << 2;
	unsigned header = *runner->at;

	if (LIKELY(header == 0x95)) {
		uint64_t wide = bytes >> 7 & 1;
		uint64_t mask = 0x1ff | (-wide & 0x1fe00);

		*address = (runner->newest & ~mask) | ((low | (bytes & 0xff00) << 1) & mask);
		return 2 + wide;
	}
	low |= (bytes & 0x7f00) << 1;
	if (header == 0x9a || header == 0x9d) {
		uint64_t mask = header == 0x9a ? UINT32_MAX : UINT64_MAX;

		*address = (runner->newest & ~mask) | (((bytes & ~UINT64_C(0xffff)) | low) & mask);
		return header == 0x9a ? 5 : 9;
	}
	*address = header == 0x91 ? runner->older : runner->newest;
	*address = header == 0x92 ? runner->oldest : *address;
	return header - 0x90 < ADDRESS_HISTORY && !(*address & 3);
}

INLINE void take_address(struct runner *runner, uint64_t address, size_t size)
{
	runner->at += size;
	runner->oldest = runner->older;
	runner->older = runner->newest;
	runner->newest = address;
}

INLINE uint64_t address_after(const struct graph *graph, const struct runner *runner)
{
	const struct block *block = graph_block(graph, runner->node);

	return runner->base + block->offset + 4 * (uint64_t)block->insns;
}

/* Takes the indirect branch that the next atom stands for, if its target is at hand. */
INLINE bool take_indirect(struct flow *flow, struct runner *runner, bool return_stack, bool links)
{
	struct graph *graph = flow->walker.graph;
	bool last_atom = runner->atoms >> 1 == NO_ATOMS;
	bool pops = return_stack && (!last_atom || *runner->at >= FIRST_ATOM_HEADER);
	uint64_t address = return_stack_peek(&flow->returns);
	size_t size = 0;
	struct region *region;
	struct link *link;
	uint64_t target;

	if (pops ? !flow->returns.depth || address & 3
		 : !last_atom || !(size = peek_address(runner, &address)))
		return false;
	region = strand_region(flow->walker.strand, address);
	if (UNLIKELY(!region->view) && !walker_view(&flow->walker, region))
		return false;
	target = (uint64_t)region->view << 32 | (address - region->code.start);
	link = links_probe(&graph->links, runner->node, target);
	if (UNLIKELY(!link->target))
		link = graph_add_link(graph, runner->node, target);
	link->count++;
	if (pops)
		return_stack_pop(&flow->returns);
	else
		take_address(runner, address, size);
	if (return_stack && links)
		return_stack_push(&flow->returns, address_after(graph, runner));
	runner->node = link->node;
	runner->base = region->code.start;
	runner->atoms >>= 1;
	return true;
}

/* False if it stopped at an atom that the flow must take. */
INLINE bool take_atoms(struct flow *flow, struct runner *runner, bool return_stack)
{
	struct graph *graph = flow->walker.graph;
	struct edge *edges = graph->edges.items;

	do {
		struct edge *edge = &edges[runner->node + (runner->atoms & 1)];
		uint32_t next = edge->next;

		if (LIKELY(next >= FIRST_NODE)) {
			if (return_stack && next & EDGE_PUSHES) {
				return_stack_push(&flow->returns, address_after(graph, runner));
				next -= EDGE_PUSHES;
			}
			edge->count++;
			runner->node = next;
			runner->atoms >>= 1;
			continue;
		}
		if (UNLIKELY(next == EDGE_UNKNOWN))
			graph_follow(graph, (uint32_t)(edge - edges));
		else if (next == EDGE_BLOCKED ||
			 !take_indirect(flow, runner, return_stack, next == EDGE_INDIRECT_CALL))
			return false;
		edges = graph->edges.items;
	} while (runner->atoms != NO_ATOMS);
	return true;
}

/* With branch broadcast, an address follows a direct branch and says what we know. */
INLINE bool take_known_address(const struct graph *graph, struct runner *runner)
{
	uint64_t address;
	size_t size = peek_address(runner, &address);

	if (!size || address != runner->base + graph_block(graph, runner->node)->offset)
		return false;
	take_address(runner, address, size);
	return true;
}

INLINE struct runner run(struct flow *flow, struct runner runner, const uint8_t *end,
			 bool return_stack)
{
	while (runner.at < end) {
		if (LIKELY(*runner.at >= FIRST_ATOM_HEADER)) {
			runner.atoms = packet_atoms[*runner.at++ - FIRST_ATOM_HEADER];
			if (!take_atoms(flow, &runner, return_stack))
				break;
		} else if (!take_known_address(flow->walker.graph, &runner)) {
			break;
		}
	}
	return runner;
}

size_t sprint(struct flow *flow, struct parser *parser, const uint8_t *bytes, size_t size,
	      uint32_t *atoms)
{
	struct walker *walker = &flow->walker;
	struct runner runner;

	*atoms = NO_ATOMS;
	if (size <= MARGIN || !walker_find_node(walker))
		return 0;
	runner = (struct runner){bytes,
				 walker->node,
				 NO_ATOMS,
				 walker->region.code.start,
				 parser->history[0],
				 parser->history[1],
				 parser->history[2]};
	if (walker->style.return_stack)
		runner = run(flow, runner, bytes + size - MARGIN, true);
	else
		runner = run(flow, runner, bytes + size - MARGIN, false);
	parser->history[0] = runner.newest;
	parser->history[1] = runner.older;
	parser->history[2] = runner.oldest;
	walker->address = runner.base + graph_block(walker->graph, runner.node)->offset;
	walker_region(walker);
	walker->node = runner.node;
	flow->followed = true;
	*atoms = runner.atoms;
	return (size_t)(runner.at - bytes);
}
