/* What instructions can be weighed by, and the weight record, which says what the weights of a
 * stream's ranges or stacks add up to. */
#ifndef RECORD_WEIGHT_H
#define RECORD_WEIGHT_H

#include "record/writer.h"

enum weight { WEIGHT_INSTRUCTIONS, WEIGHT_CYCLES, WEIGHT_TIME, WEIGHTS };

/* The values of --weight, in that order. */
#define WEIGHT_CHOICES "instructions|cycles|time"

/* "instructions", "cycles" or "nanoseconds". The last two name the field that has the weight. */
const char *weight_unit(enum weight weight);

struct weight_totals {
	uint64_t total;
	uint64_t outside; /* the part of the total that no range or stack has */
	uint64_t intervals, unknown_intervals;
	bool incomplete; /* in a partial profile: some of its trace has no such weight */
};

void weight_totals_add(struct weight_totals *sum, const struct weight_totals *more);

int weight_totals_read(const struct record *record, enum weight *weight,
		       struct weight_totals *totals, struct error *error);
void weight_totals_write(struct writer *writer, enum weight weight,
			 const struct weight_totals *totals);

#endif
