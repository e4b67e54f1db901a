/* Multiplies the counts in a record, for an input that has a weight. */
#ifndef AGGREGATE_PROFILE_SCALE_H
#define AGGREGATE_PROFILE_SCALE_H

#include "base/memory.h"
#include "record/record.h"

/* Holds the fields of the record that was scaled last. A zeroed struct is empty. */
struct scaled_fields {
	VEC(struct field) fields;
	VEC(struct scaled_number { char digits[sizeof "18446744073709551615"]; }) numbers;
};

/* Rejects a field whose product does not fit. */
void record_scale(struct record *record, uint64_t weight, struct scaled_fields *scaled);
void scaled_fields_free(struct scaled_fields *scaled);

#endif
