/* Runs a container on damaged input, for the fuzzers. Anything amiss aborts. */
#ifndef SUPPORT_CONTAINER_H
#define SUPPORT_CONTAINER_H

#include "split/input/input.h"

/* A descriptor of a nameless file, at its start. */
int file_holding(const void *bytes, size_t size);

/* Closes the input. If the container takes it without an error, what it wrote must read back as a
 * whole stream of valid records. */
void container_try(const struct container *container, struct input *input);

/* The same for a file of these bytes. */
void container_try_bytes(const struct container *container, const uint8_t *bytes, size_t size);

/* The same for a container that reads a pipe, with windows of a microsecond. */
void container_try_pipe(const struct container *container, const uint8_t *bytes, size_t size);

#endif
