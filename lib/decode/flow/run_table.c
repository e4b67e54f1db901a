#include "decode/flow/run_table.h"

#include "base/huge_pages.h"
#include "base/number.h"
#include "decode/flow/graph.h"

/* The table starts small, for a short trace, and then takes whole huge pages. */
enum { FIRST_SLOTS = 1 << 10, SECOND_SLOTS = 1 << 16, LAST_SLOTS = 1 << 18 };

/* Runs that differ only deep in the return stack all probe from one slot. */
enum { CLUSTER_LIMIT = 32 };

/* Where a new run comes every so many bytes, walking is quicker. */
enum { BYTES_PER_NEW_RUN = 16, PAUSE_FACTOR = 8 };

static size_t table_size(const struct run_table *table)
{
	return table->slots ? table->mask + run_slot_size(table->return_stack) : 0;
}

static size_t capacity(const struct run_table *table)
{
	return table_size(table) / run_slot_size(table->return_stack);
}

static struct counted_run *run_at(const struct run_table *table, size_t index)
{
	return (struct counted_run *)(table->slots + index * run_slot_size(table->return_stack));
}

void run_table_init(struct run_table *table, bool return_stack)
{
	const char *wish = getenv("ETM_RUN_TABLE");

	*table = (struct run_table){.pause_bytes = wish && strcmp(wish, "off") == 0 ? SIZE_MAX : 0,
				    .return_stack = return_stack};
}

void run_table_free(struct run_table *table)
{
	large_table_free(table->slots, table_size(table));
}

static void make_slots(struct run_table *table, size_t count)
{
	table->slots = large_table_new(count * run_slot_size(table->return_stack));
	table->mask = (count - 1) * run_slot_size(table->return_stack);
	table->count = table->trace_bytes = 0;
}

bool run_table_prepare(struct run_table *table, size_t bytes)
{
	if (table->pause_bytes) {
		table->pause_bytes -= min_u64(bytes, table->pause_bytes);
		return false;
	}
	if (!table->slots)
		make_slots(table, FIRST_SLOTS);
	table->trace_bytes += bytes;
	return true;
}

/* Goes along a run again, adding its count. */
struct expansion {
	struct graph *graph;
	const struct counted_run *run;
	uint32_t count;
	uint32_t node, last_edge;
	unsigned depth;
	uint32_t calls[RUN_POP_LIMIT + RUN_PEAK_LIMIT];
};

static uint64_t pop_place(struct expansion *way)
{
	const struct block *call = graph_block(way->graph, way->calls[--way->depth]);

	return ((uint64_t)call->view << 32) + block_end(call);
}

static inline void expand_atoms(struct expansion *way, uint64_t atoms, bool are_last)
{
	const struct counted_run *run = way->run;

	for (; atoms != NO_ATOMS; atoms >>= 1) {
		struct edge *edge = &way->graph->edges[way->node + (atoms & 1)];
		uint32_t next = edge->next & ~(uint32_t)EDGE_PUSHES;

		if (edge->next >= FIRST_NODE) {
			edge->count += way->count;
		} else {
			bool closes =
				are_last && atoms >> 1 == NO_ATOMS && run->view != RUN_IS_OPEN;
			struct link *link = links_probe(
				&way->graph->links, way->node,
				closes ? (uint64_t)run->view << 32 | run->offset : pop_place(way));

			link->count += way->count;
			next = link->node;
		}
		if (edge->next & EDGE_PUSHES) /* or is EDGE_INDIRECT_CALL */
			way->calls[way->depth++] = way->node;
		way->last_edge = way->node + (atoms & 1);
		way->node = next;
	}
}

/* Returns its last edge. */
static uint32_t expand(struct graph *graph, const struct counted_run *run, uint32_t count,
		       bool return_stack)
{
	struct expansion way = {graph, run, count, .node = run->first_node};

	if (return_stack) {
		const struct stack_effect *effect = &((const struct run_slot *)run)->effect;

		for (unsigned i = effect->pops; i--;)
			way.calls[way.depth++] = effect->found[i];
	}
	for (uint64_t left = run->atoms; left;) {
		uint64_t atoms = run_take_packet(&left);

		expand_atoms(&way, atoms, !left);
	}
	return way.last_edge;
}

uint32_t run_last_edge(struct graph *graph, const struct counted_run *run, bool return_stack)
{
	return expand(graph, run, 0, return_stack);
}

static void flush(struct graph *graph, const struct run_table *table)
{
	for (size_t i = 0, slots = capacity(table); i < slots; i++) {
		struct counted_run *run = run_at(table, i);

		if (!run->count)
			continue;
		expand(graph, run, run->count, table->return_stack);
		run->count = 0;
	}
}

void run_table_flush(struct graph *graph)
{
	for (size_t i = 0; i < COUNT_OF(graph->runs); i++)
		flush(graph, &graph->runs[i]);
}

/* A larger table starts empty too: the few runs that are walked again cost less than moving all. */
static void start_afresh(struct run_table *table, struct graph *graph)
{
	const size_t slots = capacity(table);

	if (slots == LAST_SLOTS && table->trace_bytes < BYTES_PER_NEW_RUN * table->count)
		table->pause_bytes = PAUSE_FACTOR * table->trace_bytes;
	flush(graph, table);
	run_log_clear(&graph->log);
	run_table_free(table);
	make_slots(table, slots == FIRST_SLOTS ? SECOND_SLOTS : LAST_SLOTS);
}

static bool ends_cluster(const struct run_table *table, const char *slot)
{
	const struct run_slot *at = (const struct run_slot *)slot;

	for (size_t i = 0; i < CLUSTER_LIMIT; i++)
		if ((const char *)at == table->slots || !(--at)->run.first_node)
			return false;
	return true;
}

void run_table_add(struct run_table *table, struct graph *graph, char *slot,
		   const struct run_slot *walked)
{
	const size_t size = run_slot_size(table->return_stack), slots = capacity(table);

	if (slot == table->slots + table->mask ||
	    (table->return_stack && ends_cluster(table, slot)))
		return;
	memcpy(slot, walked, size);
	/* Each further probe is a mispredicted branch, so the table stays sparse while it can. */
	if (++table->count > slots / (slots < LAST_SLOTS ? 4 : 2))
		start_afresh(table, graph);
}
