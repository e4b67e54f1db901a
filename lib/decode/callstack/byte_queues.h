/* Queues of bytes that share an allowance of memory, and keep the rest in a temporary file. */
#ifndef DECODE_CALLSTACK_BYTE_QUEUES_H
#define DECODE_CALLSTACK_BYTE_QUEUES_H

#include "base/memory.h"

#include <stdint.h>

enum {
	QUEUE_BLOCK_SIZE = 32 << 10,
	/* A queue's first and last blocks are in memory even beyond this. */
	QUEUE_MEMORY_LIMIT = 24 << 20,
};

struct queue_store {
	int fd;		 /* -1 until it is needed */
	size_t resident; /* blocks in memory */
	uint64_t file_size;
	VEC(uint64_t) free_offsets;
};

/* Zeroed, it is empty. */
struct byte_queue {
	struct queue_block *first, *last;
	size_t read, written; /* bytes of the first block, and of the last */
};

static inline struct queue_store queue_store_new(void)
{
	return (struct queue_store){.fd = -1};
}

void queue_store_free(struct queue_store *store);

int byte_queue_write(struct queue_store *store, struct byte_queue *queue, const void *bytes,
		     size_t size, struct error *error);
/* The queue must hold that many. */
int byte_queue_read(struct queue_store *store, struct byte_queue *queue, void *bytes, size_t size,
		    struct error *error);
/* Drops what it holds. */
void byte_queue_clear(struct queue_store *store, struct byte_queue *queue);

#endif
