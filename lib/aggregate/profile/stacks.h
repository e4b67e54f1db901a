/* Loads stack records. */
#ifndef AGGREGATE_PROFILE_STACKS_H
#define AGGREGATE_PROFILE_STACKS_H

#include "aggregate/profile/load.h"

int load_stack(struct loader *loader, const struct record *record, struct error *error);

/* The quick way, as load_range_line() is. */
const char *load_stack_line(struct loader *loader, const char *line);

#endif
