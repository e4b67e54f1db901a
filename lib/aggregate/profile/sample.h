/* Reads the sample record. */
#ifndef AGGREGATE_PROFILE_SAMPLE_H
#define AGGREGATE_PROFILE_SAMPLE_H

#include "aggregate/profile/profile.h"

/* Interns the frames of a sample under its thread, in profile.sampled, and returns the leaf.
 * Call record_check() afterwards. */
uint32_t sample_intern_stack(struct profile *profile, const struct record *record);

int sample_load(struct profile *profile, const struct record *record, struct error *error);

#endif
