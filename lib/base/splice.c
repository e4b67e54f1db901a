#include "base/splice.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

char *splice_block_new(void)
{
	char *block = huge_pages_new(SPLICE_BLOCK_SIZE);
	unsigned char resident = 0;

	if (!block)
		return NULL;
	/* Only a huge page brings in the last byte along with the first. */
	*(volatile char *)block = 0;
	mincore(block + SPLICE_BLOCK_SIZE - getpagesize(), 1, &resident);
	if (resident & 1)
		return block;
	splice_block_free(block);
	return NULL;
}

void splice_block_free(char *block)
{
	huge_pages_free(block, SPLICE_BLOCK_SIZE);
}

int splice_write_all(int fd, char *bytes, size_t size)
{
	ssize_t sent;

	for (; size && (sent = vmsplice(fd, &(struct iovec){bytes, size}, 1, 0)) > 0; bytes += sent)
		size -= (size_t)sent;
	/* A plain write gets past a sandbox that forbids the call, and reports any real fault. */
	return file_write_all(fd, bytes, size);
}
