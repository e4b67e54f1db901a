/* The kinds of recording that perf-split reads. */
#ifndef SPLIT_CONTAINERS_H
#define SPLIT_CONTAINERS_H

#include "split/input/input.h"

/* In the order in which they are tried; NULL ends the table. */
extern const struct container *const containers[];

/* The options that belong to one container. */
struct cli_group containers_cli(void);

#endif
