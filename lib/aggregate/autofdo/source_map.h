/* --source-map: where a source file is on this machine. */
#ifndef AGGREGATE_AUTOFDO_SOURCE_MAP_H
#define AGGREGATE_AUTOFDO_SOURCE_MAP_H

#include "aggregate/autofdo/options.h"

/* To be freed. */
char *source_map_path(const struct source_options *options, const char *path);

#endif
