/* Reads the call stacks in a Perfetto trace as sample records. */
#ifndef PERFETTO_PERFETTO_H
#define PERFETTO_PERFETTO_H

#include "input/input.h"

enum { PERFETTO_SEQUENCE_LIMIT = 1 << 18 }; /* packet sequences in a Perfetto trace */

extern const struct container perfetto_container;

#endif
