/* The operands of fdo-aggregate: files of records, and @files that list them. Each may have a
 * weight before it. */
#ifndef AGGREGATE_PROFILE_INPUTS_H
#define AGGREGATE_PROFILE_INPUTS_H

#include "aggregate/profile/load.h"
#include "base/cli.h"

/* No operand, or "-", is standard input. */
int inputs_load(struct loader *loader, const struct cli_list *operands, struct error *error);

#endif
