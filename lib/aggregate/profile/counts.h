/* Loads range and branch records. */
#ifndef AGGREGATE_PROFILE_COUNTS_H
#define AGGREGATE_PROFILE_COUNTS_H

#include "aggregate/profile/load.h"

int load_range(struct loader *loader, const struct record *record, struct error *error);
/* For a profile that does not keep them. */
int weigh_range(struct profile *profile, const struct record *record, struct error *error);
int load_branch(struct loader *loader, const struct record *record, struct error *error);

/* The quick way to the same result. They return the next line, or NULL to leave a line that is of
 * another type or spelling, or that needs a message. */
const char *load_range_line(struct loader *loader, const char *line);
const char *load_branch_line(struct loader *loader, const char *line);

#endif
