/* Cycles and time: the sums of the weight records, and the weights of the stacks. Those are kept
 * beside the tree, which most profiles need without them. */
#ifndef AGGREGATE_PROFILE_WEIGHTS_H
#define AGGREGATE_PROFILE_WEIGHTS_H

#include "base/memory.h"
#include "record/weight.h"

struct profile_weight {
	struct weight_totals totals;
	bool decoded;		 /* some stream was decoded with this weight */
	bool in_stream;		 /* the stream being read has it */
	VEC(uint64_t) of_stacks; /* by node; missing ones are 0 */
};

/* Nothing is kept for WEIGHT_INSTRUCTIONS. */
struct profile_weights {
	struct profile_weight sums[WEIGHTS];
};

int profile_weights_load(struct profile_weights *weights, const struct record *record,
			 struct error *error);
/* Call record_check() afterwards. */
void profile_weights_load_stack(struct profile_weights *weights, const struct record *record,
				uint32_t node, bool *saturated);
void profile_weights_end_stream(struct profile_weights *weights, bool had_trace);

/* After tree_sort(). */
void profile_weights_renumber(struct profile_weights *weights, const uint32_t *new_nodes,
			      uint32_t node_count);
void profile_weights_free(struct profile_weights *weights);

static inline uint64_t profile_weight_of_stack(const struct profile_weight *sum, uint32_t node)
{
	return node < sum->of_stacks.count ? sum->of_stacks.items[node] : 0;
}

#endif
