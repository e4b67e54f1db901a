/* The blocks of A64 code that one thread has met, linked by index, with counters on the links.
 *
 * A block runs from an address where execution arrived to the next instruction with an atom. Blocks
 * may overlap: a jump into the middle of one makes another, so none is ever split. A block has two
 * edges, for N and E, which are filled in when first followed. From then on an atom costs one load
 * and one increment, and the code is not read again:
 *
 *     edge = &edges[node + atom];  edge->count++;  node = edge->next;
 *
 * An indirect branch has many targets, so its counts are `links`, in a hash table by source and
 * target. The counters are all that is kept: a range ran as often as its block was left, and a
 * branch was taken as often as its E edge or link was (edge_counts.c).
 *
 * A block belongs to a view, a stretch of one image as some map shows it, and is known by its
 * offset there. No edge leaves its view, so processes share the blocks of a library wherever they
 * map it, and a change of maps never makes the graph wrong. */
#ifndef DECODE_FLOW_GRAPH_H
#define DECODE_FLOW_GRAPH_H

#include "arm/a64.h"
#include "decode/flow/run_log.h"
#include "decode/flow/run_table.h"
#include "decode/trace_stream.h"

/* No compiler writes this many instructions without a branch; data can look like them. */
enum { BLOCK_INSTRUCTION_LIMIT = 1 << 18 };

/* What a trace unit changes about a graph. */
struct graph_style {
	bool wfx_is_p0, return_stack;
};

struct code_view {
	struct {
		const uint8_t *bytes;
		struct image *image;
		uint64_t offset, size, style;
		int32_t pid, tid; /* NO_TASK unless threads are counted apart */
	} key;
	struct graph_style style;
};

struct block {
	uint32_t view, offset;
	int32_t displacement;
	uint32_t insns : 24;
	uint32_t ending : 2; /* an a64_class; A64_PLAIN if it met the end of the view */
	uint32_t branch : 5;
	bool newer : 1; /* OpenCSD 1.3.3 does not know the branch */
};

/* A node is twice the index of a block, so that edges[node + atom] is where the atom leads. */
enum {
	EDGE_UNKNOWN,	    /* not followed yet */
	EDGE_BLOCKED,	    /* leaves the view, or cannot be taken */
	EDGE_INDIRECT,	    /* counted by target, in `links` */
	EDGE_INDIRECT_CALL, /* the same, and it pushes on the return stack */
	FIRST_NODE,
	EDGE_PUSHES = 1, /* added to a node: a call that pushes on the return stack */
};

struct edge {
	uint32_t next, count;
};

struct link {
	uint64_t target; /* view << 32 | offset; 0 in a free slot */
	uint32_t source, node;
	uint64_t count;
};

struct links {
	struct link *slots;
	size_t count;
	unsigned shift; /* 64 less the bits of an index */
};

struct graph {
	struct table views;
	struct block *blocks;
	struct edge *edges; /* two for each block */
	uint32_t *starts;   /* a hash table of nodes, by view and offset; 0 is free */
	size_t block_count, block_capacity;
	struct links links; /* from indirect branches */
	/* Without and with a return stack. They have counts that the edges and links lack, until
	 * they are flushed. */
	struct run_table runs[2];
	struct run_log log;
	uint32_t timing_score; /* grows with each timing packet, and falls with each byte */
	uint32_t batch_blocks; /* how much trace to parse at once, where they are dense */
	bool like_simpleperf;  /* see struct count_options */
	bool followed_newer;   /* an edge of a `newer` block has been followed */
};

void graph_init(struct graph *graph);
/* Drops the blocks and their counts. Views keep their numbers. */
void graph_clear(struct graph *graph);
void graph_free(struct graph *graph);

/* For a region that has bytes. Never 0. */
uint32_t graph_view(struct graph *graph, const struct code *code, struct graph_style style,
		    struct owner owner);

/* These three may add a block, which moves the arrays. */
uint32_t graph_node(struct graph *graph, uint32_t view, uint32_t offset);
/* Gives an EDGE_UNKNOWN edge its value. */
void graph_follow(struct graph *graph, uint32_t edge);
struct link *graph_add_link(struct graph *graph, uint32_t source, uint64_t target);

static inline const struct block *graph_block(const struct graph *graph, uint32_t node)
{
	return &graph->blocks[node / 2];
}

/* The offset after its last instruction. */
static inline uint64_t block_end(const struct block *block)
{
	return block->offset + 4 * (uint64_t)block->insns;
}

static inline const struct code_view *graph_view_at(const struct graph *graph, uint32_t view)
{
	return (const struct code_view *)graph->views.entries + view - 1;
}

static inline size_t links_capacity(const struct links *links)
{
	return (size_t)1 << (64 - links->shift);
}

/* The link, or the free slot where it belongs. */
static inline struct link *links_probe(const struct links *links, uint32_t source, uint64_t target)
{
	uint64_t i = (target + ((uint64_t)source << 40) + source) * GOLDEN_RATIO >> links->shift;

	for (;; i = (i + 1) & UINT64_MAX >> links->shift) {
		struct link *link = &links->slots[i];

		if ((link->target == target && link->source == source) || !link->target)
			return link;
	}
}

#endif
