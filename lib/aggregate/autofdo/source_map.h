/* --source-map: where a source file is on this machine. */
#ifndef AGGREGATE_AUTOFDO_SOURCE_MAP_H
#define AGGREGATE_AUTOFDO_SOURCE_MAP_H

#include "aggregate/autofdo/options.h"
#include "base/names.h"

/* To be freed. */
char *source_map_path(const struct source_options *options, const char *path);

struct mapped_path {
	const char *key, *path;
};

/* The same as a text of `names`. `known`, a table of struct mapped_path, saves mapping it again. */
const char *source_map_shared(const struct source_options *options, struct table *known,
			      struct names *names, const char *path);

#endif
