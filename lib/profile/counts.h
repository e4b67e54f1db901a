/* Loads range and branch records. */
#ifndef PROFILE_COUNTS_H
#define PROFILE_COUNTS_H

#include "profile/load.h"
#include "record/reader.h"

int load_range(struct loader *loader, const struct record *record, struct error *error);
int load_branch(struct loader *loader, const struct record *record, struct error *error);

/* The quick way to the same result: takes those that are next in the reader, and stops before any
 * that is spelled otherwise or needs a message. */
void load_waiting_counts(struct loader *loader, struct reader *reader);

#endif
