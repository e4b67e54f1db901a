/* Where calls really arrive: behind the linker's stubs, and from other images. */
#ifndef AGGREGATE_PROFILE_ARRIVALS_H
#define AGGREGATE_PROFILE_ARRIVALS_H

#include "aggregate/profile/profile.h"

/* Fills each image's `stubs` and `arrivals`, once its branches are settled. */
void arrivals_find(struct profile *profile);

/* Where a branch to this offset goes on to in the same image, through any thunks, veneers and PLT
 * entries. The offset itself if it is no stub, or if that leads to another image. */
uint64_t arrivals_behind_stubs(const struct profile_image *image, uint64_t offset);

/* For "f@plt", the profile's "f", or NULL if it has none. Any other symbol is returned as it is. */
const char *arrivals_behind_plt(const struct profile *profile, const char *symbol);

#endif
