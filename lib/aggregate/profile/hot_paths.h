/* Shortens the paths of a call tree to the part that tells a compiler something. */
#ifndef AGGREGATE_PROFILE_HOT_PATHS_H
#define AGGREGATE_PROFILE_HOT_PATHS_H

#include "aggregate/profile/profile.h"

enum { CONTEXT_DEPTH_LIMIT = 128 }; /* frames; a deeper call starts a new context */

/* Replaces profile.stacks by a tree in which each node keeps only the innermost callers through
 * which at least `ppm` in a million of its image's calls came. Returns the new index of each node,
 * for the caller to free. */
uint32_t *hot_paths_keep(struct profile *profile, uint64_t ppm);

#endif
