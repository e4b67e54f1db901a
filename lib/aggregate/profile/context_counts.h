/* Holds the ranges and branches of calling contexts until it is known which contexts are cold. A
 * large program has millions, so they are packed. */
#ifndef AGGREGATE_PROFILE_CONTEXT_COUNTS_H
#define AGGREGATE_PROFILE_CONTEXT_COUNTS_H

#include "aggregate/profile/profile.h"

/* `ppm` is as in hot_paths_keep(). */
struct context_counts *context_counts_new(uint64_t ppm);
void context_counts_free(struct context_counts *held); /* accepts NULL */

/* Both keep the count and the stack, but no other weight or owner. */
void context_counts_add_range(struct context_counts *held, struct profile_image *image,
			      const struct profile_range *range);
void context_counts_add_branch(struct context_counts *held, struct profile_image *image,
			       const struct profile_branch *branch);

/* Shortens the profile's stacks, gives it the counts, and frees its `context_counts`. */
void context_counts_release(struct profile *profile);

#endif
