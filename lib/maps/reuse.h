/* Thread ids that lead many lives in one chunk.
 *
 * A lookup goes through every fork and exec of its thread id during its interval. Without
 * timestamps that is the whole chunk, so n processes that reuse one pid would cost n squared. So
 * where there are more than a few, only the first is gone through. All the code that the later ones
 * could see is gathered once, in one timeline, each map dated by the last time that it came into
 * view; any interval with the same end finds its share of them by address. */
#ifndef MAPS_REUSE_H
#define MAPS_REUSE_H

#include "maps/tasks.h"

/* Up to when a lookup is to go through the thread id's lives one by one. */
uint64_t reuse_exact_until(const struct tasks *tasks, int32_t tid, struct interval when);

/* The maps that came into view after that time. They last until the next call. */
struct map_set reuse_summary(struct tasks *tasks, int32_t tid, struct interval when,
			     uint64_t after);

/* For when a task or map is added, and to begin and end with. */
void reuse_forget(struct tasks *tasks);

#endif
