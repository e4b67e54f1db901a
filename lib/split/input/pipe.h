/* A recording that can be read only once, from start to end. Offsets count from its start. */
#ifndef SPLIT_INPUT_PIPE_H
#define SPLIT_INPUT_PIPE_H

#include "base/buffer.h"
#include "base/bytes.h"

/* Set the first three and zero the rest. */
struct input_pipe {
	int fd;
	const char *name; /* for messages */
	bool keeps;	  /* nothing is dropped, so reading can start again */

	struct buffer held;
	uint64_t held_at;
	uint64_t size; /* so far */
	bool ended;
};

/* Waits for `size` bytes at `at`, or for the end, and gives what there is of them. They last until
 * the next fetch. Unless the pipe `keeps`, the bytes before `at` cannot be had again. */
int input_pipe_fetch(struct input_pipe *pipe, uint64_t at, size_t size, struct cursor *bytes,
		     struct error *error);

/* The same for the bulk that follows the last fetch, which goes straight into `bytes`. */
int input_pipe_take(struct input_pipe *pipe, uint64_t at, uint64_t size, struct buffer *bytes,
		    struct error *error);

#endif
