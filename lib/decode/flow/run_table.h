/* Counts whole runs of atoms, since trace repeats itself.
 *
 * A run is the node where execution was, a few atoms, and the address that closed them, if one did.
 * Once the graph has been walked for it, each repeat is one lookup and one increment. The hash of a
 * run that follows an address depends on the trace alone, so its lookup does not wait for the one
 * before, and their cache misses overlap.
 *
 * Where the unit has a return stack, returns have no address. A run then also has the calls that it
 * must find on top of the stack, and those that it leaves there.
 *
 * At the end, each run's count is added to the edges that it went along. The same happens when the
 * table is full, and it then starts again empty. */
#ifndef DECODE_FLOW_RUN_TABLE_H
#define DECODE_FLOW_RUN_TABLE_H

#include "arm/packet.h"
#include "base/table.h"

struct graph;

#define RUN_IS_OPEN UINT32_MAX		/* as its view: no address closes it */
#define RUN_OF_BITS (UINT64_C(1) << 62) /* no string of atom packets has these top bits */

struct counted_run {
	/* The bytes of atom packets, the first lowest; or RUN_OF_BITS and the atoms themselves, as
	 * in struct packet. */
	uint64_t atoms;
	uint32_t first_node, next_node;
	uint32_t view, offset; /* of the next node */
	uint32_t count;
	uint32_t logged; /* where in the run log it was last looked up, unless that has restarted */
};

/* Takes the atoms of the first packet out of a run's. Those with RUN_OF_BITS are like one packet.
 */
static inline uint64_t run_take_packet(uint64_t *atoms)
{
	const uint64_t all = *atoms;
	const bool are_bits = all >> 62 == RUN_OF_BITS >> 62;

	*atoms = are_bits ? 0 : all >> 8;
	return are_bits ? all - RUN_OF_BITS : packet_atoms[(uint8_t)all - FIRST_ATOM_HEADER];
}

enum { RUN_POP_LIMIT = 3, RUN_PUSH_LIMIT = 4, RUN_PEAK_LIMIT = 8 };

/* What a run does to the return stack, apart from the calls that return within it. A call is the
 * node of its block. */
struct stack_effect {
	uint32_t found[RUN_POP_LIMIT]; /* the top, then those below it that are popped, then 0 */
	uint8_t pops, pushes;
	uint8_t peak; /* the most that the stack grew, which may have cost it its oldest entries */
	uint32_t pushed[RUN_PUSH_LIMIT];
};

/* One cache line. Without a return stack, the table has only the first half. */
struct run_entry {
	struct counted_run run;
	struct stack_effect effect;
};

static inline size_t run_size(bool return_stack)
{
	return return_stack ? sizeof(struct run_entry) : sizeof(struct counted_run);
}

/* The runs lie in the order in which they came, which keeps those of a loop together, and touches
 * little memory. The first is none, and has no node. */
struct run_table {
	char *runs;	 /* NULL until run_table_prepare() */
	size_t size;	 /* in bytes */
	uint32_t *slots; /* by hash. Probes do not wrap: the last slot stays 0 */
	size_t last_slot;
	size_t trace_bytes; /* that were looked up since it was empty */
	size_t pause_bytes; /* of trace that is still to do without it */
	bool return_stack;
};

/* ETM_RUN_TABLE=off in the environment turns it off. */
void run_table_init(struct run_table *table, bool return_stack);
void run_table_free(struct run_table *table);

/* False if the next stretch of trace should do without the table. */
bool run_table_prepare(struct run_table *table);
/* After each stretch, with the table or without. */
void run_table_pass(struct run_table *table, size_t bytes);

/* A slot has a run's number and, below that, the origin of the run after it. So a lookup after an
 * open run waits only for the slot of that, and not for the run itself. */
enum { RUN_ORIGIN_BITS = 15 };

/* From the offset of a run's first node. Only the low RUN_ORIGIN_BITS count. */
static inline uint64_t run_origin(uint64_t offset)
{
	return offset / 4;
}

static inline struct counted_run *run_in_slot(const struct run_table *table, uint32_t slot,
					      bool return_stack)
{
	return (struct counted_run *)(table->runs +
				      (slot >> RUN_ORIGIN_BITS) * run_size(return_stack));
}

/* The first slot to probe. `address` is the closing one, or 0. The slot's cache miss should begin
 * early, so only the address's place in a page counts, which is known before its region is. */
static inline uint32_t *run_table_probe(const struct run_table *table, uint64_t atoms,
					uint64_t address, uint64_t origin, uint64_t top)
{
	uint64_t hash =
		(atoms * GOLDEN_RATIO >> 44) + address / 4 % 1024 * 271 + 8 * origin + top / 2 * 5;

	return table->slots + (hash & table->last_slot);
}

/* Enters a run that has just been walked, where the probes for it ended. */
void run_table_add(struct run_table *table, struct graph *graph, uint32_t *slot,
		   const struct run_entry *walked);

/* The edge that its last atom goes along. */
uint32_t run_last_edge(struct graph *graph, const struct counted_run *run, bool return_stack);

/* Moves the counts of all the graph's runs to its edges and links. */
void run_table_flush(struct graph *graph);

#endif
