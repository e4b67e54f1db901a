/* The cores and trace sources of a snapshot, each described by a file of its own. */
#ifndef SPLIT_SNAPSHOT_DEVICES_H
#define SPLIT_SNAPSHOT_DEVICES_H

#include "split/snapshot/memory_map.h"
#include "split/snapshot/source.h"

enum { DEVICE_LIMIT = 2048 }; /* device files in a snapshot */

struct device {
	const char *path, *name, *type;
	const char *location; /* or NULL */
	int32_t core;	      /* a core's number, in order of listing; -1 for other devices */
	bool is_source;
	struct source_registers registers;
	const struct device *traced_core; /* of a source; may be NULL */
};

/* Set the directory, and zero the rest. */
struct devices {
	const char *directory; /* empty, or with its final slash */
	VEC(struct device) list;
	int32_t core_count;
	struct memory_map memory;
	struct arena texts;
};

/* The path of a file that the snapshot names; it lasts as long as `devices`. */
const char *devices_path(struct devices *devices, const char *name);

int devices_read(struct devices *devices, const char *name, struct error *error);

/* By "NAME", "NAME(stream:0)" or "@LOCATION"; NULL if there is none. */
struct device *devices_find(const struct devices *devices, const char *reference);

void devices_free(struct devices *devices);

#endif
