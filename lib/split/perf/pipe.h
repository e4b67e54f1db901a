/* perf's pipe format, passed on as it arrives. */
#ifndef SPLIT_PERF_PIPE_H
#define SPLIT_PERF_PIPE_H

#include "split/input/input.h"

/* Waits for the first bytes. */
bool perf_pipe_has_header(struct input_pipe *pipe);

/* For an input that is still a pipe. Any other recording has to be spooled. */
extern const struct container perf_pipe_container;

#endif
