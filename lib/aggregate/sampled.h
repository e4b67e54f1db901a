/* What to tell of a profile that rests on samples. */
#ifndef AGGREGATE_SAMPLED_H
#define AGGREGATE_SAMPLED_H

#include "aggregate/profile/format.h"

/* For a format that shows the samples of this event: adds that to the profile's inferences. */
void sampled_note_event(struct profile *profile, const char *event);

/* Warns of too few samples, and of estimates that meet exact counts. Fails for a format that
 * takes a count of 0 for proof, unless the samples hold paths. */
int sampled_check(const struct format_job *job, struct error *error);

#endif
