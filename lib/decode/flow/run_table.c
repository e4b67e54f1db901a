#include "decode/flow/run_table.h"

#include "base/huge_pages.h"
#include "base/number.h"
#include "decode/flow/graph.h"

/* The table starts small, for a short trace. At most half of the slots are used, and mostly far
 * fewer, since each further probe is a mispredicted branch. */
enum { FIRST_SLOTS = 1 << 10, LAST_SLOTS = 8 << RUN_ORIGIN_BITS };

/* Runs that differ only deep in the return stack all probe from one slot. */
enum { CLUSTER_LIMIT = 32 };

/* Where a new run comes every so many bytes, walking is quicker. */
enum { BYTES_PER_NEW_RUN = 16, PAUSE_FACTOR = 8 };

static size_t room_for_runs(const struct run_table *table)
{
	return (table->last_slot + 1) / 2 * run_size(table->return_stack);
}

void run_table_init(struct run_table *table, bool return_stack)
{
	const char *wish = getenv("ETM_RUN_TABLE");

	*table = (struct run_table){.pause_bytes = wish && strcmp(wish, "off") == 0 ? SIZE_MAX : 0,
				    .return_stack = return_stack};
}

void run_table_free(struct run_table *table)
{
	large_table_free(table->slots, (table->last_slot + 1) * sizeof *table->slots);
	large_table_free(table->runs, room_for_runs(table));
}

static void make_slots(struct run_table *table, size_t count)
{
	table->last_slot = count - 1;
	table->slots = large_table_new(count * sizeof *table->slots);
	table->runs = large_table_new(room_for_runs(table));
	if (count == LAST_SLOTS)
		large_table_start_small(table->runs);
	table->size = run_size(table->return_stack);
	table->trace_bytes = 0;
}

bool run_table_prepare(struct run_table *table)
{
	if (!table->pause_bytes && !table->slots)
		make_slots(table, FIRST_SLOTS);
	return !table->pause_bytes;
}

void run_table_pass(struct run_table *table, size_t bytes)
{
	if (table->pause_bytes)
		table->pause_bytes -= min_u64(bytes, table->pause_bytes);
	else
		table->trace_bytes += bytes;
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
		const struct stack_effect *effect = &((const struct run_entry *)run)->effect;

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
	for (size_t at = 0; at < table->size; at += run_size(table->return_stack)) {
		struct counted_run *run = (struct counted_run *)(table->runs + at);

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

static void start_afresh(struct run_table *table, struct graph *graph)
{
	if (table->last_slot >= FIRST_SLOTS &&
	    table->trace_bytes < BYTES_PER_NEW_RUN * (table->size / run_size(table->return_stack)))
		table->pause_bytes = PAUSE_FACTOR * table->trace_bytes;
	flush(graph, table);
	run_log_clear(&graph->log);
	run_table_free(table);
	make_slots(table, LAST_SLOTS);
}

static bool ends_cluster(const struct run_table *table, const uint32_t *slot)
{
	for (size_t i = 0; i < CLUSTER_LIMIT; i++, slot--)
		if (slot == table->slots || !slot[-1])
			return false;
	return true;
}

void run_table_add(struct run_table *table, struct graph *graph, uint32_t *slot,
		   const struct run_entry *walked)
{
	if (slot == table->slots + table->last_slot || ends_cluster(table, slot))
		return;
	*slot = (uint32_t)(table->size / run_size(table->return_stack) << RUN_ORIGIN_BITS |
			   run_origin(walked->run.offset) % (1 << RUN_ORIGIN_BITS));
	memcpy(table->runs + table->size, walked, run_size(table->return_stack));
	table->size += run_size(table->return_stack);
	if (table->size == room_for_runs(table))
		start_afresh(table, graph);
}
