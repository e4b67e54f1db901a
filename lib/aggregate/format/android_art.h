/* Android's runtime, left out of sampled stacks in the way that simpleperf's reports do it. */
#ifndef AGGREGATE_FORMAT_ANDROID_ART_H
#define AGGREGATE_FORMAT_ANDROID_ART_H

#include "aggregate/profile/profile.h"

/* Adds profile.sampled to `tree` without the runtime's frames around Java methods, and with a
 * compiled method under the frame of its dex code. Gives the new node for each of the old. */
void art_hide(const struct profile *profile, struct tree *tree, uint32_t *new_nodes);

#endif
