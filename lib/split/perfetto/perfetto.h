/* Reads the call stacks in a Perfetto trace as sample records. */
#ifndef SPLIT_PERFETTO_PERFETTO_H
#define SPLIT_PERFETTO_PERFETTO_H

#include "split/input/input.h"

enum { PERFETTO_SEQUENCE_LIMIT = 1 << 18 }; /* packet sequences in a Perfetto trace */

extern const struct container perfetto_container;

#endif
