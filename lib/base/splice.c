#include "base/splice.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

static char *map_aligned(void)
{
	char *wide = mmap(NULL, (size_t)2 * SPLICE_BLOCK_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t before = -(uintptr_t)wide % SPLICE_BLOCK_SIZE;

	if (wide == MAP_FAILED)
		return NULL;
	if (before)
		munmap(wide, before);
	munmap(wide + before + SPLICE_BLOCK_SIZE, SPLICE_BLOCK_SIZE - before);
	return wide + before;
}

char *splice_block_new(void)
{
	char *block = map_aligned();
	unsigned char resident = 0;

	if (!block)
		return NULL;
	/* Only a huge page brings in the last byte along with the first. */
	if (madvise(block, SPLICE_BLOCK_SIZE, MADV_HUGEPAGE) == 0) {
		*(volatile char *)block = 0;
		mincore(block + SPLICE_BLOCK_SIZE - getpagesize(), 1, &resident);
	}
	if (resident & 1)
		return block;
	splice_block_free(block);
	return NULL;
}

void splice_block_free(char *block)
{
	munmap(block, SPLICE_BLOCK_SIZE);
}

int splice_write_all(int fd, char *bytes, size_t size)
{
	ssize_t sent;

	for (; size && (sent = vmsplice(fd, &(struct iovec){bytes, size}, 1, 0)) > 0; bytes += sent)
		size -= (size_t)sent;
	/* A plain write gets past a sandbox that forbids the call, and reports any real fault. */
	return file_write_all(fd, bytes, size);
}
