/* perf-split --info: what a recording holds, and which binaries it needs. */
#ifndef SPLIT_INFO_H
#define SPLIT_INFO_H

#include "split/input/input.h"

/* `records` is a file that holds the input's stream. */
int info_write(struct input *input, int records, struct writer *out, struct error *error);

#endif
