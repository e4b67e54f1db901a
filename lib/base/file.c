#include "base/file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct named_mapping {
	struct mapped_file file;
	char *path;
	bool read_only;
};

static VEC(struct named_mapping) mappings;
static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;

static int refuse_irregular(const char *path, const struct stat *status, struct error *error)
{
	if (S_ISREG(status->st_mode))
		return 0;
	error_set(error, "%s: not a regular file", path);
	errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
	return -1;
}

static int fail_keeping_errno(const char *path, struct error *error)
{
	int code = errno;

	error_errno(error, "%s", path);
	errno = code;
	return -1;
}

int file_open(const char *path, uint64_t *size, struct error *error)
{
	struct stat status;
	int fd;

	/* Merely opening a device can have effects, so look first; and again, as it may change. */
	if (stat(path, &status))
		return fail_keeping_errno(path, error);
	if (refuse_irregular(path, &status, error))
		return -1;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return fail_keeping_errno(path, error);
	if (fstat(fd, &status) ? error_errno(error, "%s", path)
			       : refuse_irregular(path, &status, error)) {
		close(fd);
		return -1;
	}
	if (size)
		*size = (uint64_t)status.st_size;
	return fd;
}

int file_read_at(int fd, const char *name, uint64_t offset, void *bytes, size_t size,
		 struct error *error)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));

		if (got < 0 && errno != EINTR)
			return error_errno(error, "%s: byte %" PRIu64, name, offset + done);
		if (got == 0)
			return error_set(error, "%s: byte %" PRIu64 ": the file ends too soon",
					 name, offset + done);
		done += got > 0 ? (size_t)got : 0;
	}
	return 0;
}

int file_read_all(const char *path, uint64_t limit, struct buffer *buffer, struct error *error)
{
	int fd = file_open(path, NULL, error);
	uint64_t total = 0;
	ssize_t got;

	if (fd < 0)
		return -1;
	/* Files in /proc have contents and no size. */
	do {
		enum { STEP = 1 << 16 };

		got = read(fd, buffer_reserve(buffer, STEP), STEP);
		buffer->size += got > 0 ? (size_t)got : 0;
		total += got > 0 ? (size_t)got : 0;
	} while (got > 0 && total <= limit);
	if (got < 0)
		error_errno(error, "%s", path);
	else if (got > 0)
		error_set(error, "%s: larger than the limit of %" PRIu64 " bytes", path, limit);
	close(fd);
	return got ? -1 : 0;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, (const char *)bytes + done, size - done);

		if (put < 0 && errno != EINTR)
			return -1;
		done += put > 0 ? (size_t)put : 0;
	}
	return 0;
}

/* The fault is synchronous and never inside the lock, so this may do what a handler may not. */
static void on_bus_error(int signal_number, siginfo_t *info, void *context)
{
	const char *path = "a mapped file";

	(void)signal_number, (void)context;
	pthread_mutex_lock(&mappings_lock);
	VEC_EACH (mapping, &mappings)
		if ((uintptr_t)info->si_addr - (uintptr_t)mapping->file.bytes < mapping->file.size)
			path = mapping->path;
	fatal("%s was truncated or became unreadable while in use", path);
}

int file_map(struct mapped_file *file, const char *path, struct error *error)
{
	struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
	uint64_t size = 0;
	int fd = file_open(path, &size, error);
	void *bytes = NULL;

	*file = (struct mapped_file){0};
	if (fd < 0)
		return -1;
	if (size)
		bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd,
			     0);
	if (bytes == MAP_FAILED && errno == ENOMEM)
		fatal("out of memory: cannot map %s", path);
	if (bytes == MAP_FAILED)
		error_errno(error, "cannot map %s", path);
	close(fd);
	if (bytes == MAP_FAILED || !bytes)
		return bytes ? -1 : 0;
	*file = (struct mapped_file){bytes, size};
	pthread_mutex_lock(&mappings_lock);
	if (!mappings.count)
		sigaction(SIGBUS, &action, NULL);
	VEC_PUSH(&mappings, (struct named_mapping){*file, must_strdup(path), false});
	pthread_mutex_unlock(&mappings_lock);
	return 0;
}

void file_unmap(struct mapped_file *file)
{
	if (!file->bytes)
		return;
	pthread_mutex_lock(&mappings_lock);
	VEC_EACH (mapping, &mappings) {
		if (mapping->file.bytes == file->bytes) {
			free(mapping->path);
			*mapping = mappings.items[--mappings.count];
			break;
		}
	}
	pthread_mutex_unlock(&mappings_lock);
	munmap(file->bytes, file->size);
	*file = (struct mapped_file){0};
}

void file_make_read_only(const struct mapped_file *file)
{
	if (!file->bytes || mprotect(file->bytes, file->size, PROT_READ))
		return;
	pthread_mutex_lock(&mappings_lock);
	for (size_t i = mappings.count; i--;) {
		if (mappings.items[i].file.bytes == file->bytes) {
			mappings.items[i].read_only = true;
			break;
		}
	}
	pthread_mutex_unlock(&mappings_lock);
}

/* The third figure of statm counts the resident pages that files back. */
static uint64_t resident_file_bytes(void)
{
	char text[128] = "";
	char *at = text;
	int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	uint64_t pages = 0;

	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof text - 1) > 0)
		for (int field = 0; field < 3; field++)
			pages = strtoull(at, &at, 10);
	close(fd);
	return pages * (uint64_t)getpagesize();
}

void file_trim_pages(void)
{
	enum { GROWTH_LIMIT = 24 << 20 };
	static _Atomic uint64_t after_last_trim;

	if (resident_file_bytes() <= after_last_trim + GROWTH_LIMIT)
		return;
	pthread_mutex_lock(&mappings_lock);
	VEC_EACH (mapping, &mappings)
		if (mapping->read_only)
			madvise(mapping->file.bytes, mapping->file.size, MADV_DONTNEED);
	pthread_mutex_unlock(&mappings_lock);
	after_last_trim = resident_file_bytes();
}

int file_temporary(struct error *error)
{
	const char *set = getenv("TMPDIR");
	const char *folder = set && *set ? set : "/tmp";
	char *path = must_asprintf("%s/etm-tools.XXXXXX", folder);
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0) {
		fd = mkostemp(path, O_CLOEXEC);
		if (fd >= 0)
			unlink(path);
	}
	if (fd < 0)
		error_errno(error, "cannot make a temporary file in %s (set TMPDIR)", folder);
	free(path);
	return fd;
}
