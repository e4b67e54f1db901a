/* perf's pipe format, passed on as it arrives. */
#ifndef SPLIT_PERF_PIPE_H
#define SPLIT_PERF_PIPE_H

#include "split/input/input.h"

/* For an input that is still a pipe. Any other recording has to be spooled. */
extern const struct container perf_pipe_container;

#endif
