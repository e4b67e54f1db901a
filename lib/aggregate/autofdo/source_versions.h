/* Finds source files that several binaries have in different versions, whose lines do not add up.
 * DWARF seldom has a checksum, so the signs are a function that is declared on another line, and
 * two builds of one program that have code on different lines. */
#ifndef AGGREGATE_AUTOFDO_SOURCE_VERSIONS_H
#define AGGREGATE_AUTOFDO_SOURCE_VERSIONS_H

#include "aggregate/profile/format.h"

/* Warns, or fails if the job is strict. */
int source_versions_check(const struct format_job *job, struct error *error);

#endif
