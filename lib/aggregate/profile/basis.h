/* What the counts of a profile rest on. Those of different bases are in different units and never
 * add up: the profile keeps the counts of the best basis among its streams, in whatever order. */
#ifndef AGGREGATE_PROFILE_BASIS_H
#define AGGREGATE_PROFILE_BASIS_H

#include "aggregate/profile/load.h"

/* Takes the inference record by which a stream says that its counts are estimates, before them.
 * False for any other. */
bool basis_read(struct loader *loader, const struct inference *inference);

/* Whether the counts of the stream being read go into the profile. It may drop earlier ones. */
bool basis_admits_counts(struct loader *loader);

#endif
