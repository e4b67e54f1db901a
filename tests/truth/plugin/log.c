#include "log.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static int log_file, task_file;

void die(const char *why)
{
	fprintf(stderr, "record: %s\n", why);
	_exit(70);
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		die("out of memory");
	return memory;
}

static int open_to_append(const char *stem, const char *suffix)
{
	char path[PATH_MAX];

	snprintf(path, sizeof path, "%s.%s", stem, suffix);
	int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);

	if (file < 0)
		die("cannot create the log");
	return file;
}

void log_open(const char *stem)
{
	log_file = open_to_append(stem, "log");
	task_file = open_to_append(stem, "tasks");
}

/* One system call, so that the entries of different tasks do not mix. */
void log_bytes(enum log_kind kind, uint32_t tid, const void *payload, size_t size)
{
	uint32_t header[] = {kind, tid, size};
	struct iovec parts[] = {{header, sizeof header}, {(void *)payload, size}};

	if (writev(log_file, parts, 2) != (ssize_t)(sizeof header + size))
		die("cannot write the log");
}

void log_text(enum log_kind kind, uint32_t tid, const char *format, ...)
{
	char text[PATH_MAX + 64];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	log_bytes(kind, tid, text, strlen(text));
}

/* The count is the file's length, which outlives fork and exec. The lock excludes other processes;
 * the threads of this one start tasks under the caller's lock. */
uint32_t log_next_task_number(void)
{
	struct flock whole = {.l_type = F_WRLCK};

	if (fcntl(task_file, F_SETLKW, &whole) || write(task_file, "", 1) != 1)
		die("cannot number a task");
	uint32_t number = lseek(task_file, 0, SEEK_CUR);

	whole.l_type = F_UNLCK;
	fcntl(task_file, F_SETLK, &whole);
	return number;
}
