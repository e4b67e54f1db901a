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

/* Takes a build_id record: the id of maps that were written without one. */
int assumed_read_build_id(struct assumptions *assumptions, struct images *images,
			  const struct record *record, struct error *error);

/* Writes an inference for each that has been used, or a gap if it has proved wrong; once. */
void assumed_write(struct assumptions *assumptions, struct stream *stream);

/* Drops those whose DSO name is about to be freed, or also those whose image is. */
void assumed_release(struct assumptions *assumptions, bool images_too);

void assumed_free(struct assumptions *assumptions);

#endif
