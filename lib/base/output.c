#include "base/output.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct output {
	FILE *file;
	char *path;	 /* NULL for stdout */
	char *temporary; /* NULL when written in place */
	bool named;	 /* the temporary name exists */
	struct output *volatile next;
};

static struct output *volatile unfinished;

void output_remove_unfinished(void)
{
	for (const struct output *output = unfinished; output; output = output->next)
		if (output->temporary)
			unlink(output->temporary);
}

static void on_signal(int number)
{
	output_remove_unfinished();
	raise(number);
}

static void watch(struct output *output)
{
	static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU};
	struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};

	for (size_t i = 0; !unfinished && i < COUNT_OF(endings); i++) {
		struct sigaction old;

		if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(endings[i], &action, NULL);
	}
	fatal_set_cleanup(output_remove_unfinished);
	output->next = unfinished;
	unfinished = output;
}

/* A file without a name leaves nothing behind even after SIGKILL; it is linked through /proc. */
static int open_temporary(struct output *output)
{
	static unsigned serial;
	int folder_length = (int)(text_base_name(output->path) - output->path);
	char *folder = must_asprintf("%.*s.", folder_length, output->path);
	int fd = -1;

	output->temporary = must_asprintf("%setm-tools.%lx.%d.%u", folder, (long)time(NULL),
					  getpid(), serial++);
	if (access("/proc/self/fd", X_OK) == 0)
		fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	free(folder);
	if (fd >= 0)
		return fd;
	output->named = true;
	return open(output->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
}

static struct output *open_path(char *path, bool in_place, struct error *error)
{
	struct output *output = must_calloc(1, sizeof *output);
	struct stat old;
	int fd;

	output->path = path;
	watch(output);
	fd = in_place ? open(path, O_WRONLY | O_CLOEXEC) : open_temporary(output);
	if (fd >= 0 && !in_place && lstat(path, &old) == 0 && S_ISREG(old.st_mode))
		fchmod(fd, old.st_mode & 0777);
	output->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (output->file)
		return output;
	error_errno(error, "cannot write %s", path);
	if (fd >= 0)
		close(fd);
	output_discard(output);
	return NULL;
}

struct output *output_open(const char *path, struct error *error)
{
	struct stat status;
	char *target;

	if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
		struct output *output = must_calloc(1, sizeof *output);

		output->file = stdout;
		return output;
	}
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return open_path(must_strdup(path), true, error);
	target = realpath(path, NULL);
	return open_path(target ? target : must_strdup(path), false, error);
}

struct output *output_open_replacing(const char *path, struct error *error)
{
	return open_path(must_strdup(path), false, error);
}

FILE *output_file(struct output *output)
{
	return output->file;
}

static int give_name(struct output *output, FILE *file)
{
	char link[64];

	if (!output->temporary || output->named)
		return 0;
	snprintf(link, sizeof link, "/proc/self/fd/%d", fileno(file));
	return linkat(AT_FDCWD, link, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW);
}

int output_finish(struct output *output, struct error *error)
{
	const char *name = output->path ? output->path : "the output";
	FILE *file = output->file;
	int status = 0;

	if (!file)
		return 0;
	output->file = NULL;
	if (fflush(file) || ferror(file) || give_name(output, file))
		status = error_errno(error, "cannot write %s", name);
	if (file != stdout && fclose(file) && !status)
		status = error_errno(error, "cannot write %s", name);
	return status;
}

int output_commit(struct output *output, struct error *error)
{
	int status = output_finish(output, error);

	if (!status && output->temporary && rename(output->temporary, output->path))
		status = error_errno(error, "cannot write %s", output->path);
	output_discard(output);
	return status;
}

void output_discard(struct output *output)
{
	if (!output)
		return;
	if (output->file && output->file != stdout)
		fclose(output->file);
	if (output->temporary)
		unlink(output->temporary);
	for (struct output *volatile *link = &unfinished; *link; link = &(*link)->next) {
		if (*link == output) {
			*link = output->next;
			break;
		}
	}
	free(output->temporary);
	free(output->path);
	free(output);
}
