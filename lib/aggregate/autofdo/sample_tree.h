/* A sample profile as compilers see it: a tree of functions, each with counts for its locations.
 * A node's children are what was inlined into it or, with contexts, also what it called. */
#ifndef AGGREGATE_AUTOFDO_SAMPLE_TREE_H
#define AGGREGATE_AUTOFDO_SAMPLE_TREE_H

#include "aggregate/autofdo/dialect.h"

enum { SAMPLE_ROOT = 0 }; /* the node whose children are the outermost functions */

/* A location in a node. */
struct site {
	uint64_t node;
	struct location location;
};

struct named_site {
	struct site site;
	const char *name;
};

struct sample_line {
	struct site key;
	uint64_t count;
	/* For each copy of the line whose count is unknown, one more than it may have had. */
	uint64_t doubt;
};

/* Whether the count is better left to the compiler. */
static inline bool sample_line_is_doubtful(const struct sample_line *line)
{
	return line->count < line->doubt;
}

struct sample_target {
	struct named_site key;
	uint64_t count;
};

struct sample_node {
	struct named_site key; /* where it is in its parent */
	uint64_t bytes;	       /* of code that ran in it, children apart */
	uint64_t head;
	uint64_t checksum; /* with pseudo-probes; otherwise 0 */
	bool inlined;
	/* From sample_tree_finish(). */
	uint64_t total; /* bytes, children included */
	struct {
		const struct sample_line *items;
		size_t count;
	} lines; /* by location */
	struct {
		const struct sample_target *items;
		size_t count;
	} targets;				  /* by location, then most called first */
	VEC(const struct sample_node *) children; /* by location, then name */
};

struct sample_tree {
	struct names names;
	struct table nodes, lines, targets;
	uint64_t attributed_bytes; /* of code that ran, once it has all been attributed */
};

void sample_tree_init(struct sample_tree *samples);
void sample_tree_free(struct sample_tree *samples);

/* Leaves a tree that only can be freed. */
static inline struct sample_tree sample_tree_take(struct sample_tree *samples)
{
	struct sample_tree taken = *samples;

	*samples = (struct sample_tree){0};
	return taken;
}

static inline struct sample_node *sample_tree_node(const struct sample_tree *samples, uint64_t node)
{
	return table_at(&samples->nodes, node);
}

/* These find or add. Names are shared through `names`. */
uint64_t sample_tree_child(struct sample_tree *samples, struct site site, const char *name);
struct sample_line *sample_tree_line(struct sample_tree *samples, struct site site);
void sample_tree_add_target(struct sample_tree *samples, struct site site, const char *name,
			    uint64_t count);

/* Nothing may be added afterwards. The outermost functions come heaviest first. */
void sample_tree_finish(struct sample_tree *samples, enum line_count rule);

#endif
