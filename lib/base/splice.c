#include "base/splice.h"

#include "base/file.h"
#include "base/huge_pages.h"
#include "base/number.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { BLOCK_SIZE = HUGE_PAGE_SIZE };

enum { PROMISE_BYTE = 0x636f7079 }; /* "copy"; unlikely to be locked for another reason */

static struct flock promise_lock(short type)
{
	return (struct flock){.l_type = type, .l_start = PROMISE_BYTE, .l_len = 1};
}

void splice_promise_to_copy(int fd)
{
	struct flock lock = promise_lock(F_RDLCK);

	fcntl(fd, F_SETLK, &lock);
}

static pid_t copying_reader(int fd)
{
	struct flock lock = promise_lock(F_WRLCK);

	return !fcntl(fd, F_GETLK, &lock) && lock.l_type == F_RDLCK && lock.l_len == 1 &&
			       lock.l_pid > 0
		       ? lock.l_pid
		       : 0;
}

/* At most how many of the last bytes sent may still be needed. The lock must be tested after
 * FIONREAD, to show that the same reader took all the others. */
static size_t bytes_in_use(const struct splicer *splicer)
{
	int unread;

	return splicer->reader && !ioctl(splicer->fd, FIONREAD, &unread) &&
			       copying_reader(splicer->fd) == splicer->reader
		       ? (size_t)unread
		       : SIZE_MAX;
}

/* The end of the free bytes after those that were sent, if there are `size` of them; or else 0. */
static size_t free_end(const struct splicer *splicer, size_t in_use, size_t size)
{
	const size_t end = splicer->last_lap && in_use > splicer->sent
				   ? subtract_saturating(splicer->last_lap, in_use - splicer->sent)
				   : BLOCK_SIZE;

	return end >= splicer->sent + size ? end : 0;
}

static char *block_new(void)
{
	char *block = huge_pages_new(BLOCK_SIZE);
	unsigned char resident = 0;

	if (!block)
		return NULL;
	/* Only a huge page brings in the last byte along with the first. */
	*(volatile char *)block = 0;
	mincore(block + BLOCK_SIZE - getpagesize(), 1, &resident);
	if (resident & 1)
		return block;
	huge_pages_free(block, BLOCK_SIZE);
	return NULL;
}

char *splicer_room(struct splicer *splicer, size_t size, const char *kept, size_t kept_size,
		   char **end)
{
	const size_t in_use = bytes_in_use(splicer);
	struct splicer next = *splicer;
	size_t room_end = 0;

	if (next.block && !(room_end = free_end(&next, in_use, size)) && next.sent) {
		next.last_lap = next.sent;
		next.sent = 0;
		room_end = free_end(&next, in_use, size);
	}
	if (!room_end) {
		if (size > BLOCK_SIZE / 2)
			return NULL;
		next = (struct splicer){next.fd, block_new(), .reader = copying_reader(next.fd)};
		if (!next.block)
			return NULL;
		room_end = BLOCK_SIZE;
	}
	memmove(next.block + next.sent, kept, kept_size);
	if (next.block != splicer->block)
		splicer_free(splicer);
	*splicer = next;
	*end = next.block + room_end;
	return next.block + next.sent;
}

int splicer_send(struct splicer *splicer, size_t size)
{
	char *bytes = splicer->block + splicer->sent;
	ssize_t sent;

	splicer->sent += size;
	for (; size && (sent = vmsplice(splicer->fd, &(struct iovec){bytes, size}, 1, 0)) > 0;
	     bytes += sent)
		size -= (size_t)sent;
	/* A plain write gets past a sandbox that forbids the call, and reports any real fault. */
	return file_write_all(splicer->fd, bytes, size);
}

void splicer_free(struct splicer *splicer)
{
	if (splicer->block)
		huge_pages_free(splicer->block, BLOCK_SIZE);
	*splicer = (struct splicer){.fd = splicer->fd};
}
