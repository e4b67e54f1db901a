/* A trace buffer with nothing around it: its registers and its code are given by option. */
#ifndef SPLIT_SNAPSHOT_BARE_H
#define SPLIT_SNAPSHOT_BARE_H

#include "split/input/input.h"

/* Takes any file, once one of its options is given. */
extern const struct container bare_container;

struct cli_group bare_cli(void);

#endif
