/* Queues of bytes that share an allowance of memory, and keep the rest in a temporary file. */
#ifndef DECODE_CALLSTACK_SPOOL_H
#define DECODE_CALLSTACK_SPOOL_H

#include "base/memory.h"

#include <stdint.h>

enum {
	SPOOL_BLOCK_SIZE = 32 << 10,
	/* A queue's first and last blocks are in memory even beyond this. */
	SPOOL_MEMORY_LIMIT = 24 << 20,
};

struct spool {
	int fd;		 /* -1 until it is needed */
	size_t resident; /* blocks in memory */
	uint64_t file_size;
	VEC(uint64_t) free_offsets;
};

/* Zeroed, it is empty. */
struct spool_queue {
	struct spool_block *first, *last;
	size_t read, written; /* bytes of the first block, and of the last */
};

static inline struct spool spool_new(void)
{
	return (struct spool){.fd = -1};
}

void spool_free(struct spool *spool);

int spool_write(struct spool *spool, struct spool_queue *queue, const void *bytes, size_t size,
		struct error *error);
/* The queue must hold that many. */
int spool_read(struct spool *spool, struct spool_queue *queue, void *bytes, size_t size,
	       struct error *error);
/* Drops what it holds. */
void spool_clear(struct spool *spool, struct spool_queue *queue);

#endif
