/* Counts whole runs of atoms, since trace repeats itself.
 *
 * A run is where execution was, a few atoms, and the address that ended them, if one did. Once the
 * graph has been walked for it, each repeat is one lookup and one increment. A run that follows an
 * address is found by what the trace says alone, so its lookup does not wait for the one before,
 * and their cache misses overlap.
 *
 * Where the unit has a return stack, returns have no address. A run then also has the places that
 * it must find on top of the stack, and those that it leaves there.
 *
 * The table is direct-mapped, and grows while runs evict each other. When a run is evicted, and at
 * the end, its count is added to the edges that it went along. */
#ifndef DECODE_FLOW_RUN_TABLE_H
#define DECODE_FLOW_RUN_TABLE_H

#include "base/table.h"

struct graph;

struct run_key {
	/* The bytes of atom packets, the first lowest; or above a zero byte, the atoms themselves
	 * as in struct packet. */
	uint64_t atoms;
	uint64_t target; /* view << 32 | offset; 0 if no address ends the run */
};

struct counted_run {
	struct run_key key;
	uint32_t first_node, next_node; /* the first is 0 in a free slot */
	uint32_t count, last_edge;
};

enum { RUN_POP_LIMIT = 2, RUN_PUSH_LIMIT = 3, RUN_PEAK_LIMIT = 8 };

/* What a run does to the return stack, apart from the calls that return within it. */
struct stack_effect {
	uint64_t popped[RUN_POP_LIMIT];	 /* view << 32 | offset, the top first */
	uint32_t pushed[RUN_PUSH_LIMIT]; /* offsets in the view where the last pop left it */
	uint8_t pops, pushes;
	uint8_t peak; /* the most that the stack grew, which may have cost it its oldest entries */
};

struct run_table {
	struct counted_run *slots;    /* NULL until run_table_prepare() */
	struct stack_effect *effects; /* one for each slot, untouched without a return stack */
	unsigned shift;		      /* 64 less the bits of an index */
	bool off;
	size_t evictions;	      /* since it last grew */
	uint32_t pause, pause_length; /* in stretches of trace */
};

/* ETM_RUN_TABLE=off in the environment turns it off. */
void run_table_init(struct run_table *table);
void run_table_free(struct run_table *table);

/* False if the next stretch of trace should do without the table. */
bool run_table_prepare(struct graph *graph);
/* After a stretch that used it: its bytes, and how many of its lookups were in vain. */
void run_table_review(struct run_table *table, size_t bytes, size_t wasted);

/* `origin` is any number that the run's first node determines. */
static inline struct counted_run *run_table_slot(const struct run_table *table, uint64_t origin,
						 struct run_key key)
{
	uint64_t rest = (key.target << 32 ^ key.atoms) * UINT64_C(0xc2b2ae3d27d4eb4f);

	return &table->slots[(origin * GOLDEN_RATIO + rest) >> table->shift];
}

static inline bool counted_run_is(const struct counted_run *run, uint64_t first_node,
				  struct run_key key)
{
	return run->first_node == first_node && run->key.atoms == key.atoms &&
	       run->key.target == key.target;
}

/* True if it evicted a run that never came again. `effect` is NULL without a return stack. */
bool run_table_replace(struct graph *graph, struct counted_run *slot, const struct counted_run *run,
		       const struct stack_effect *effect);

/* Moves all counts to the edges and links. */
void run_table_flush(struct graph *graph);

#endif
