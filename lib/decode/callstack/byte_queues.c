#include "decode/callstack/byte_queues.h"

#include "base/file.h"
#include "base/number.h"

#include <unistd.h>

struct queue_block {
	struct queue_block *next;
	uint8_t *bytes; /* NULL while they are in the file */
	uint64_t offset;
};

void queue_store_free(struct queue_store *store)
{
	if (store->fd >= 0)
		close(store->fd);
	VEC_FREE(&store->free_offsets);
}

static void give_memory(struct queue_store *store, struct queue_block *block)
{
	block->bytes = must_malloc(QUEUE_BLOCK_SIZE);
	store->resident++;
}

static void take_memory(struct queue_store *store, struct queue_block *block)
{
	store->resident -= block->bytes != NULL;
	free(block->bytes);
	block->bytes = NULL;
}

static int move_to_file(struct queue_store *store, struct queue_block *block, struct error *error)
{
	if (store->fd < 0 && (store->fd = file_temporary(error)) < 0)
		return -1;
	block->offset = store->free_offsets.count
				? store->free_offsets.items[--store->free_offsets.count]
				: store->file_size;
	store->file_size = max_u64(store->file_size, block->offset + QUEUE_BLOCK_SIZE);
	if (lseek(store->fd, (off_t)block->offset, SEEK_SET) < 0 ||
	    file_write_all(store->fd, block->bytes, QUEUE_BLOCK_SIZE))
		return error_errno(error, "cannot write a temporary file in $TMPDIR");
	take_memory(store, block);
	return 0;
}

static int move_to_memory(struct queue_store *store, struct queue_block *block, struct error *error)
{
	give_memory(store, block);
	VEC_PUSH(&store->free_offsets, block->offset);
	return file_read_at(store->fd, "a temporary file", block->offset, block->bytes,
			    QUEUE_BLOCK_SIZE, error);
}

static int add_block(struct queue_store *store, struct byte_queue *queue, struct error *error)
{
	struct queue_block *block;

	if (queue->last && queue->last != queue->first &&
	    store->resident >= QUEUE_MEMORY_LIMIT / QUEUE_BLOCK_SIZE &&
	    move_to_file(store, queue->last, error))
		return -1;
	block = must_calloc(1, sizeof *block);
	give_memory(store, block);
	*(queue->last ? &queue->last->next : &queue->first) = block;
	queue->last = block;
	queue->written = 0;
	return 0;
}

static void drop_first_block(struct queue_store *store, struct byte_queue *queue)
{
	struct queue_block *block = queue->first;

	queue->first = block->next;
	queue->read = 0;
	if (!queue->first)
		queue->last = NULL;
	take_memory(store, block);
	free(block);
}

int byte_queue_write(struct queue_store *store, struct byte_queue *queue, const void *bytes,
		     size_t size, struct error *error)
{
	for (size_t done = 0, part; done < size; done += part) {
		if ((!queue->last || queue->written == QUEUE_BLOCK_SIZE) &&
		    add_block(store, queue, error))
			return -1;
		part = min_u64(size - done, QUEUE_BLOCK_SIZE - queue->written);
		memcpy(queue->last->bytes + queue->written, (const uint8_t *)bytes + done, part);
		queue->written += part;
	}
	return 0;
}

int byte_queue_read(struct queue_store *store, struct byte_queue *queue, void *bytes, size_t size,
		    struct error *error)
{
	for (size_t done = 0, part; done < size && queue->first; done += part) {
		size_t end = queue->first == queue->last ? queue->written : QUEUE_BLOCK_SIZE;

		if (!queue->first->bytes && move_to_memory(store, queue->first, error))
			return -1;
		part = min_u64(size - done, end - queue->read);
		memcpy((uint8_t *)bytes + done, queue->first->bytes + queue->read, part);
		queue->read += part;
		if (queue->read == end)
			drop_first_block(store, queue);
	}
	return 0;
}

void byte_queue_clear(struct queue_store *store, struct byte_queue *queue)
{
	while (queue->first)
		drop_first_block(store, queue);
}
