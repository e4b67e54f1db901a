/* Maps whose code the recording does not vouch for, and what is taken for it. */
#ifndef MAPS_ASSUMED_H
#define MAPS_ASSUMED_H

#include "maps/tasks.h"
#include "record/stream.h"

/* Zeroed, there are none. */
struct assumptions {
	struct table by_dso;
};

/* Adds a process's map of code, which shows `name` from `offset`. */
void assumed_add_code(struct assumptions *assumptions, struct tasks *tasks, int32_t pid,
		      int32_t tid, struct image_name name, uint64_t offset,
		      struct timeline_entry map);

/* Writes an inference for each that has been used, once. */
void assumed_write(struct assumptions *assumptions, struct stream *stream);

void assumed_free(struct assumptions *assumptions);

#endif
