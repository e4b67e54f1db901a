/* The last stage: sums its inputs and writes them in one format. */
#ifndef FORMAT_AGGREGATE_H
#define FORMAT_AGGREGATE_H

#include "format/options.h"

int aggregate_run(const struct aggregate_options *options, const struct cli_list *inputs,
		  struct error *error);

#endif
