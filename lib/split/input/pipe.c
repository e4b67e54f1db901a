#include "split/input/pipe.h"

#include "base/number.h"

#include <errno.h>
#include <unistd.h>

/* Bulk is read in steps, so that a damaged size allocates no more than really comes. */
enum { READ_AHEAD = 1 << 16, BULK_STEP = 8 << 20 };

static int read_some(struct input_pipe *pipe, struct buffer *bytes, size_t most,
		     struct error *error)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(pipe->fd, buffer_reserve(bytes, most), most));

	if (got < 0)
		return error_errno(error, "%s", pipe->name);
	bytes->size += (size_t)got;
	pipe->size += (uint64_t)got;
	pipe->ended = got == 0;
	return 0;
}

static struct cursor held_from(const struct input_pipe *pipe, uint64_t at, uint64_t size)
{
	const size_t skipped = min_u64(at - pipe->held_at, pipe->held.size);

	return (struct cursor){.at = pipe->held.bytes ? pipe->held.bytes + skipped : NULL,
			       .left = min_u64(size, pipe->held.size - skipped)};
}

int input_pipe_fetch(struct input_pipe *pipe, uint64_t at, size_t size, struct cursor *bytes,
		     struct error *error)
{
	while (at + size > pipe->size && !pipe->ended) {
		if (!pipe->keeps) {
			buffer_drop_front(&pipe->held,
					  min_u64(at - pipe->held_at, pipe->held.size));
			pipe->held_at = pipe->size - pipe->held.size;
		}
		if (read_some(pipe, &pipe->held, READ_AHEAD, error))
			return -1;
	}
	*bytes = held_from(pipe, at, size);
	return 0;
}

int input_pipe_take(struct input_pipe *pipe, uint64_t at, uint64_t size, struct buffer *bytes,
		    struct error *error)
{
	const struct cursor held = held_from(pipe, at, size);

	bytes->size = 0;
	buffer_reserve(bytes, min_u64(size, BULK_STEP));
	buffer_append(bytes, held.at, held.left);
	while (bytes->size < size && !pipe->ended)
		if (read_some(pipe, bytes, min_u64(size - bytes->size, BULK_STEP), error))
			return -1;
	return 0;
}
