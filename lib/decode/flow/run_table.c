#include "decode/flow/run_table.h"

#include "arm/packet.h"
#include "base/huge_pages.h"
#include "base/number.h"
#include "decode/flow/graph.h"

/* The table starts small, for a short trace, and then takes one huge page or two. */
enum { FIRST_BITS = 10, SECOND_BITS = 16, LAST_BITS = 17 };

/* With a lookup in vain for every so many bytes, walking is quicker. */
enum { BYTES_PER_WASTED_LOOKUP = 10, LONGEST_PAUSE = 32 };

static size_t capacity(const struct run_table *table)
{
	return table->slots ? (size_t)1 << (64 - table->shift) : 0;
}

void run_table_init(struct run_table *table)
{
	const char *wish = getenv("ETM_RUN_TABLE");

	*table = (struct run_table){.off = wish && strcmp(wish, "off") == 0};
}

void run_table_free(struct run_table *table)
{
	large_table_free(table->slots, capacity(table) * sizeof *table->slots);
	large_table_free(table->effects, capacity(table) * sizeof *table->effects);
}

/* Goes along a run again, adding its count. */
struct expansion {
	struct graph *graph;
	const struct counted_run *run;
	const uint64_t *popped; /* the next, with a return stack */
	uint32_t node;
	unsigned depth;
	uint32_t calls[RUN_POP_LIMIT +
		       RUN_PEAK_LIMIT]; /* the nodes of those that have not returned */
};

static uint64_t pop_place(struct expansion *way)
{
	const struct block *call;

	if (!way->depth)
		return *way->popped++;
	call = graph_block(way->graph, way->calls[--way->depth]);
	return ((uint64_t)call->view << 32) + call->offset + 4 * (uint64_t)call->insns;
}

static void expand_atoms(struct expansion *way, uint64_t atoms, bool are_last)
{
	const struct counted_run *run = way->run;

	for (; atoms != NO_ATOMS; atoms >>= 1) {
		struct edge *edge = &way->graph->edges[way->node + (atoms & 1)];
		uint32_t next = edge->next & ~(uint32_t)EDGE_PUSHES;

		if (edge->next >= FIRST_NODE) {
			edge->count += run->count;
		} else {
			bool addressed = are_last && atoms >> 1 == NO_ATOMS && run->key.target;
			struct link *link =
				links_probe(&way->graph->links, way->node,
					    addressed ? run->key.target : pop_place(way));

			link->count += run->count;
			next = link->node;
		}
		if (edge->next & EDGE_PUSHES) /* or is EDGE_INDIRECT_CALL */
			way->calls[way->depth++] = way->node;
		way->node = next;
	}
}

static void expand(struct graph *graph, struct counted_run *run)
{
	struct expansion way = {graph, run, graph->runs.effects[run - graph->runs.slots].popped,
				.node = run->first_node};
	uint64_t bytes = run->key.atoms;

	if (!(uint8_t)bytes)
		expand_atoms(&way, bytes >> 8, true);
	for (; (uint8_t)bytes; bytes >>= 8)
		expand_atoms(&way, packet_atoms[(uint8_t)bytes - FIRST_ATOM_HEADER],
			     bytes >> 8 == 0);
	run->count = 0;
}

bool run_table_replace(struct graph *graph, struct counted_run *slot, const struct counted_run *run,
		       const struct stack_effect *effect)
{
	bool wasted = slot->first_node && !slot->count;

	graph->runs.evictions += slot->first_node != 0;
	if (slot->count)
		expand(graph, slot);
	*slot = *run;
	if (effect)
		graph->runs.effects[slot - graph->runs.slots] = *effect;
	return wasted;
}

void run_table_flush(struct graph *graph)
{
	for (size_t i = 0; i < capacity(&graph->runs); i++)
		if (graph->runs.slots[i].count)
			expand(graph, &graph->runs.slots[i]);
}

static void start_afresh(struct graph *graph, unsigned bits)
{
	struct run_table *table = &graph->runs;

	run_table_flush(graph);
	run_table_free(table);
	*table = (struct run_table){large_table_new(sizeof *table->slots << bits),
				    large_table_new(sizeof *table->effects << bits),
				    .shift = 64 - bits};
}

bool run_table_prepare(struct graph *graph)
{
	struct run_table *table = &graph->runs;

	if (table->off)
		return false;
	if (table->pause) {
		table->pause--;
		return false;
	}
	if (!table->slots)
		start_afresh(graph, FIRST_BITS);
	else if (table->evictions > capacity(table) && 64 - table->shift < LAST_BITS)
		start_afresh(graph, 64 - table->shift == FIRST_BITS ? SECOND_BITS : LAST_BITS);
	return true;
}

void run_table_review(struct run_table *table, size_t bytes, size_t wasted)
{
	if (BYTES_PER_WASTED_LOOKUP * wasted <= bytes) {
		table->pause_length = 0;
		return;
	}
	table->pause = table->pause_length;
	table->pause_length = (uint32_t)min_u64(2 * table->pause_length + 1, LONGEST_PAUSE);
}
