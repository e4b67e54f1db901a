#include "base/error.h"

#include "base/names.h"
#include "base/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *program = "etm-tools";
static bool silenced;
static void (*before_exit)(void);

static void append(struct error *error, const char *tail)
{
	size_t used = strlen(error->message);

	snprintf(error->message + used, sizeof error->message - used, ": %.*s",
		 (int)(sizeof error->message - used), tail);
}

int error_set(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->message, sizeof error->message, format, args);
	va_end(args);
	return -1;
}

int error_errno(struct error *error, const char *format, ...)
{
	int code = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(error->message, sizeof error->message, format, args);
	va_end(args);
	append(error, strerror(code));
	return -1;
}

int error_prefix(struct error *error, const char *format, ...)
{
	struct error cause = *error;
	va_list args;

	va_start(args, format);
	vsnprintf(error->message, sizeof error->message, format, args);
	va_end(args);
	append(error, cause.message);
	return -1;
}

void remark_set_program(const char *name)
{
	program = name;
}

void remark_set_quiet(bool quiet)
{
	silenced = quiet;
}

const char *remark_program(void)
{
	return program;
}

bool remark_is_quiet(void)
{
	return silenced;
}

/* Allocates nothing, and is one write so that the stages' lines do not mix. */
static void say(const char *format, va_list args)
{
	char text[8192];
	char line[4 * sizeof text + 64];
	size_t used = (size_t)snprintf(line, 64, "%.60s: ", program);

	vsnprintf(text, sizeof text, format, args);
	for (const char *at = text, *end = text + strlen(text); at < end;) {
		size_t size = *at == '\n' ? 1 : text_printable(at, (size_t)(end - at));

		if (size) {
			memcpy(line + used, at, size);
			used += size;
			at += size;
		} else {
			used += (size_t)snprintf(line + used, 5, "\\x%02x", (unsigned char)*at++);
		}
	}
	line[used++] = '\n';
	fwrite(line, 1, used, stderr);
}

void remark(const char *format, ...)
{
	va_list args;

	if (silenced)
		return;
	va_start(args, format);
	say(format, args);
	va_end(args);
}

void remark_once(const char *format, ...)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct names said;
	struct error text;
	va_list args;

	va_start(args, format);
	vsnprintf(text.message, sizeof text.message, format, args);
	va_end(args);
	pthread_mutex_lock(&lock);
	if (!names_find(&said, text.message))
		remark("%s", names_share(&said, text.message));
	pthread_mutex_unlock(&lock);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

void fatal_set_cleanup(void (*cleanup)(void))
{
	before_exit = cleanup;
}

void fatal(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	if (before_exit)
		before_exit();
	_exit(EXIT_FAILURE); /* other threads may still be running */
}
