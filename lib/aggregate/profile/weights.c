#include "aggregate/profile/weights.h"

#include "aggregate/profile/tally.h"

int profile_weights_load(struct profile_weights *weights, const struct record *record,
			 struct error *error)
{
	struct weight_totals totals;
	struct profile_weight *sum;
	enum weight weight;

	if (weight_totals_read(record, &weight, &totals, error))
		return -1;
	sum = &weights->sums[weight];
	weight_totals_add(&sum->totals, &totals);
	sum->decoded = true;
	sum->in_stream |= totals.intervals > 0;
	return record_check(record, error);
}

void profile_weights_load_stack(struct profile_weights *weights, const struct record *record,
				uint32_t node, bool *saturated)
{
	for (enum weight weight = WEIGHT_CYCLES; weight < WEIGHTS; weight++) {
		struct profile_weight *sum = &weights->sums[weight];
		uint64_t amount = field_number_or(record, weight_unit(weight), 0);

		if (!amount)
			continue;
		while (sum->of_stacks.count <= node)
			VEC_PUSH(&sum->of_stacks, 0);
		tally_count(&sum->of_stacks.items[node], amount, saturated);
	}
}

void profile_weights_end_stream(struct profile_weights *weights, bool had_trace)
{
	for (enum weight weight = WEIGHT_CYCLES; weight < WEIGHTS; weight++) {
		weights->sums[weight].totals.incomplete |=
			had_trace && !weights->sums[weight].in_stream;
		weights->sums[weight].in_stream = false;
	}
}

void profile_weights_renumber(struct profile_weights *weights, const uint32_t *new_nodes,
			      uint32_t node_count)
{
	for (enum weight weight = WEIGHT_CYCLES; weight < WEIGHTS; weight++) {
		struct profile_weight *sum = &weights->sums[weight];
		uint64_t *moved;

		if (!sum->of_stacks.count)
			continue;
		moved = must_calloc(node_count, sizeof *moved);
		for (size_t node = 0; node < sum->of_stacks.count; node++)
			moved[new_nodes[node]] = sum->of_stacks.items[node];
		free(sum->of_stacks.items);
		sum->of_stacks.items = moved;
		sum->of_stacks.count = sum->of_stacks.capacity = node_count;
	}
}

void profile_weights_free(struct profile_weights *weights)
{
	for (enum weight weight = 0; weight < WEIGHTS; weight++)
		VEC_FREE(&weights->sums[weight].of_stacks);
}
