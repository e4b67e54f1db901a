/* Opening a recording, wherever it comes from. */
#include "split/input/input.h"

#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SPOOL_STEP = 1 << 17, PIPE_SIZE = 1 << 20 };

static int read_head(struct input *input, struct error *error)
{
	input->head_size = min_u64(input->size, sizeof input->head);
	return input_read(input, 0, input->head, input->head_size, error);
}

int input_spool(struct input *input, struct error *error)
{
	struct cursor bytes;

	input->pipe.keeps = false;
	input->fd = file_temporary(error);
	if (input->fd < 0)
		return -1;
	progress_start(&input->progress, 0);
	do {
		if (input_pipe_fetch(&input->pipe, input->size, SPOOL_STEP, &bytes, error))
			return -1;
		if (file_write_all(input->fd, bytes.at, bytes.left))
			return error_errno(error, "cannot copy %s to a temporary file (set TMPDIR)",
					   input->name);
		input->size += bytes.left;
		progress_add(&input->progress, bytes.left);
	} while (bytes.left);
	progress_stop(&input->progress);
	buffer_free(&input->pipe.held);
	return read_head(input, error);
}

/* Takes the descriptor. */
static int open_pipe(struct input *input, int fd, struct error *error)
{
	if (fd < 0)
		return error_errno(error, "%s", input->name);
	input->piped = true;
	input->pipe = (struct input_pipe){fd, input->name, .keeps = true};
	/* A recorder that waits for us is not emptying the kernel's buffers. */
	fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
	return 0;
}

static int open_descriptor(struct input *input, int fd, struct error *error)
{
	struct stat status;

	if (isatty(fd))
		return error_set(error,
				 "%s is a terminal: name a recording, as in "
				 "'perf-split perf.data', or pipe one in",
				 input->name);
	if (fstat(fd, &status))
		return error_errno(error, "%s", input->name);
	if (S_ISCHR(status.st_mode))
		return error_set(error,
				 "%s is a device, not a recording: name one, as in "
				 "'perf-split perf.data'",
				 input->name);
	if (!S_ISREG(status.st_mode) || lseek(fd, 0, SEEK_CUR) != 0)
		return open_pipe(input, fcntl(fd, F_DUPFD_CLOEXEC, 3), error);
	input->size = (uint64_t)status.st_size;
	input->fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
	return input->fd < 0 ? error_errno(error, "%s", input->name) : 0;
}

static int open_path(struct input *input, struct error *error)
{
	struct stat status;

	if (stat(input->path, &status))
		return error_errno(error, "%s", input->path);
	input->directory = S_ISDIR(status.st_mode);
	if (input->directory)
		return 0;
	/* A FIFO that the user names, as <(ssh ...) does, is waited for like standard input. */
	if (S_ISFIFO(status.st_mode))
		return open_pipe(input, open(input->path, O_RDONLY | O_CLOEXEC), error);
	input->fd = file_open(input->path, &input->size, error);
	return input->fd < 0 ? -1 : 0;
}

int input_open(struct input *input, const char *path, struct error *error)
{
	input->path = path && strcmp(path, "-") != 0 ? path : NULL;
	input->name = input->path ? path : "standard input";
	input->fd = -1;
	if (input->path ? open_path(input, error) : open_descriptor(input, STDIN_FILENO, error))
		return -1;
	return read_head(input, error);
}

void input_close(struct input *input)
{
	if (input->fd >= 0)
		close(input->fd);
	if (input->piped)
		close(input->pipe.fd);
	buffer_free(&input->pipe.held);
	progress_stop(&input->progress);
	stream_free(&input->stream);
	selection_free(&input->selection);
	buffer_free(&input->description);
	buffer_free(&input->piece);
}

int input_read(const struct input *input, uint64_t offset, void *bytes, size_t size,
	       struct error *error)
{
	return file_read_at(input->fd, input->name, offset, bytes, size, error);
}

int extent_read(const struct file_extent *extent, uint64_t at, void *bytes, size_t size,
		struct error *error)
{
	if (!extent->memory)
		return file_read_at(extent->fd, extent->name, extent->offset + at, bytes, size,
				    error);
	memcpy(bytes, extent->memory + extent->offset + at, size);
	return 0;
}

char *input_member(const struct input *input, const char *name)
{
	struct stat status;
	char *path;

	if (!input->directory)
		return NULL;
	path = must_asprintf("%s%s%s", input->path, text_ends_with(input->path, "/") ? "" : "/",
			     name);
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		return path;
	free(path);
	return NULL;
}
