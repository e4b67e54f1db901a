/* The operands of fdo-aggregate: files of records, and @files that list them. */
#ifndef PROFILE_INPUTS_H
#define PROFILE_INPUTS_H

#include "base/cli.h"
#include "profile/load.h"

/* No operand, or "-", is standard input. */
int inputs_load(struct loader *loader, const struct cli_list *operands, struct error *error);

#endif
