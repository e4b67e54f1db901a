/* Hands memory to a pipe without copying it.
 *
 * A reader that splices the pages onward, as pv does, can hold them for any time. So bytes that
 * were sent must never change: a block is filled once, and freed. But our own stages copy what they
 * read, and say so with a lock on the pipe. For them one block goes round, behind what the pipe
 * still holds, which spares the kernel clearing a page for each one sent. */
#ifndef BASE_SPLICE_H
#define BASE_SPLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* For a reader that takes bytes from the pipe by read() alone, until it closes it. */
void splice_promise_to_copy(int fd);

/* Set `fd` and zero the rest. */
struct splicer {
	int fd;
	char *block;
	size_t sent;	 /* from the block's start */
	size_t last_lap; /* how much was sent before it went round, or 0 */
	pid_t reader;	 /* that had promised to copy before the block was begun, or 0 */
};

/* Finds a place for `size` bytes, and copies `kept_size` bytes to its start. They may be the unsent
 * ones of the last place. Returns the place and sets its end. NULL changes nothing, and means that
 * `size` is too large, or that there is no huge page: faults on small ones cost more than a copy.
 */
char *splicer_room(struct splicer *splicer, size_t size, const char *kept, size_t kept_size,
		   char **end);

/* Like file_write_all(), for the next bytes of the place. */
int splicer_send(struct splicer *splicer, size_t size);

/* Frees the block. splicer_room() may then take another. */
void splicer_free(struct splicer *splicer);

#endif
