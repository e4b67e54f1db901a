#include "decode/callstack/spool.h"

#include "base/file.h"
#include "base/number.h"

#include <unistd.h>

struct spool_block {
	struct spool_block *next;
	uint8_t *bytes; /* NULL while they are in the file */
	uint64_t offset;
};

void spool_free(struct spool *spool)
{
	if (spool->fd >= 0)
		close(spool->fd);
	VEC_FREE(&spool->free_offsets);
}

static void give_memory(struct spool *spool, struct spool_block *block)
{
	block->bytes = must_malloc(SPOOL_BLOCK_SIZE);
	spool->resident++;
}

static void take_memory(struct spool *spool, struct spool_block *block)
{
	spool->resident -= block->bytes != NULL;
	free(block->bytes);
	block->bytes = NULL;
}

static int move_to_file(struct spool *spool, struct spool_block *block, struct error *error)
{
	if (spool->fd < 0 && (spool->fd = file_temporary(error)) < 0)
		return -1;
	block->offset = spool->free_offsets.count
				? spool->free_offsets.items[--spool->free_offsets.count]
				: spool->file_size;
	spool->file_size = max_u64(spool->file_size, block->offset + SPOOL_BLOCK_SIZE);
	if (lseek(spool->fd, (off_t)block->offset, SEEK_SET) < 0 ||
	    file_write_all(spool->fd, block->bytes, SPOOL_BLOCK_SIZE))
		return error_errno(error, "cannot write a temporary file in $TMPDIR");
	take_memory(spool, block);
	return 0;
}

static int move_to_memory(struct spool *spool, struct spool_block *block, struct error *error)
{
	give_memory(spool, block);
	VEC_PUSH(&spool->free_offsets, block->offset);
	return file_read_at(spool->fd, "a temporary file", block->offset, block->bytes,
			    SPOOL_BLOCK_SIZE, error);
}

static int add_block(struct spool *spool, struct spool_queue *queue, struct error *error)
{
	struct spool_block *block;

	if (queue->last != queue->first &&
	    spool->resident >= SPOOL_MEMORY_LIMIT / SPOOL_BLOCK_SIZE &&
	    move_to_file(spool, queue->last, error))
		return -1;
	block = must_calloc(1, sizeof *block);
	give_memory(spool, block);
	*(queue->last ? &queue->last->next : &queue->first) = block;
	queue->last = block;
	queue->written = 0;
	return 0;
}

static void drop_first_block(struct spool *spool, struct spool_queue *queue)
{
	struct spool_block *block = queue->first;

	queue->first = block->next;
	queue->read = 0;
	if (!queue->first)
		queue->last = NULL;
	take_memory(spool, block);
	free(block);
}

int spool_write(struct spool *spool, struct spool_queue *queue, const void *bytes, size_t size,
		struct error *error)
{
	for (size_t done = 0, part; done < size; done += part) {
		if ((!queue->last || queue->written == SPOOL_BLOCK_SIZE) &&
		    add_block(spool, queue, error))
			return -1;
		part = min_u64(size - done, SPOOL_BLOCK_SIZE - queue->written);
		memcpy(queue->last->bytes + queue->written, (const uint8_t *)bytes + done, part);
		queue->written += part;
	}
	return 0;
}

int spool_read(struct spool *spool, struct spool_queue *queue, void *bytes, size_t size,
	       struct error *error)
{
	for (size_t done = 0, part; done < size && queue->first; done += part) {
		size_t end = queue->first == queue->last ? queue->written : SPOOL_BLOCK_SIZE;

		if (!queue->first->bytes && move_to_memory(spool, queue->first, error))
			return -1;
		part = min_u64(size - done, end - queue->read);
		memcpy((uint8_t *)bytes + done, queue->first->bytes + queue->read, part);
		queue->read += part;
		if (queue->read == end)
			drop_first_block(spool, queue);
	}
	return 0;
}

void spool_clear(struct spool *spool, struct spool_queue *queue)
{
	while (queue->first)
		drop_first_block(spool, queue);
}
