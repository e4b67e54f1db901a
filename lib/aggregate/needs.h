/* What the chosen format and options need from the earlier stages. etm-profile and etm.mk ask. */
#ifndef AGGREGATE_NEEDS_H
#define AGGREGATE_NEEDS_H

#include "aggregate/options.h"

/* A line for each stage that needs options: its name, and then those. */
void needs_print(const struct aggregate_options *options);

#endif
