/* Opening a recording, wherever it comes from. */
#include "split/input/input.h"

#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SPOOL_STEP = 1 << 17 };

/* Indexing reads a recording twice, which a pipe does not allow. */
static int spool(struct input *input, int from, struct error *error)
{
	uint8_t *bytes = buffer_reserve(&input->piece, SPOOL_STEP);
	ssize_t got;

	input->fd = file_temporary(error);
	if (input->fd < 0)
		return -1;
	progress_start(&input->progress, 0);
	while ((got = read(from, bytes, SPOOL_STEP))) {
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return error_errno(error, "%s", input->name);
		if (file_write_all(input->fd, bytes, (size_t)got))
			return error_errno(error, "cannot copy %s to a temporary file (set TMPDIR)",
					   input->name);
		input->size += (uint64_t)got;
		progress_add(&input->progress, (uint64_t)got);
	}
	progress_stop(&input->progress);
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
		return spool(input, fd, error);
	input->size = (uint64_t)status.st_size;
	input->fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
	return input->fd < 0 ? error_errno(error, "%s", input->name) : 0;
}

/* A FIFO that the user names, as <(ssh ...) does, is waited for like standard input. */
static int open_fifo(struct input *input, struct error *error)
{
	int fd = open(input->path, O_RDONLY | O_CLOEXEC);
	int result;

	if (fd < 0)
		return error_errno(error, "%s", input->path);
	result = spool(input, fd, error);
	close(fd);
	return result;
}

static int open_path(struct input *input, struct error *error)
{
	struct stat status;

	if (stat(input->path, &status))
		return error_errno(error, "%s", input->path);
	input->directory = S_ISDIR(status.st_mode);
	if (input->directory)
		return 0;
	if (S_ISFIFO(status.st_mode))
		return open_fifo(input, error);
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
	input->head_size = min_u64(input->size, sizeof input->head);
	return input_read(input, 0, input->head, input->head_size, error);
}

void input_close(struct input *input)
{
	if (input->fd >= 0)
		close(input->fd);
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
