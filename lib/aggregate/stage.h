/* The last stage: sums its inputs and writes them in one format. */
#ifndef AGGREGATE_STAGE_H
#define AGGREGATE_STAGE_H

#include "aggregate/options.h"

int aggregate_run(const struct aggregate_options *options, const struct cli_list *inputs,
		  struct error *error);

#endif
