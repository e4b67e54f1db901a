/* Arm's debug and trace snapshots: a directory of .ini files, trace buffers and memory dumps. */
#ifndef SPLIT_SNAPSHOT_SNAPSHOT_H
#define SPLIT_SNAPSHOT_SNAPSHOT_H

#include "split/input/input.h"

enum { SNAPSHOT_BUFFER_LIMIT = 1024 }; /* trace buffers in a snapshot */

extern const struct container snapshot_container;

#endif
